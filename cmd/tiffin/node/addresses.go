package node

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/tiffin/tiffin/channel/wire"
	"github.com/tiffin/tiffin/notifiers/webhook"
)

// Bases gives the bases of public and of notification URLs, with no trailing slash.
// listening is where the node listens, which is the default if it is on loopback.
func (a Addresses) Bases(listening string) (public, notify string, err error) {
	if public = a.PublicURL; public == "" {
		if host, _, _ := net.SplitHostPort(listening); !wire.IsLoopback(host) {
			return "", "", errors.New("TIFFIN_PUBLIC_URL is needed when TIFFIN_LISTEN is not on loopback")
		}
		public = "http://" + listening
	}
	if notify = a.NotifyURL; notify == "" {
		notify = public
	}
	for _, base := range [][2]string{{"TIFFIN_PUBLIC_URL", public}, {"TIFFIN_NOTIFY_URL", notify}} {
		if !secure(base[1]) || strings.ContainsAny(base[1], "?#@ ") {
			return "", "", fmt.Errorf("%s must be an https URL with no query, unless it is http on loopback", base[0])
		}
	}
	return strings.TrimRight(public, "/"), strings.TrimRight(notify, "/"), nil
}

func (a Addresses) origins() (origins []string, err error) {
	for _, given := range words(a.CORSOrigins) {
		origin := strings.ToLower(strings.TrimRight(given, "/"))
		if originOf(origin) != origin || strings.Contains(origin, "*") {
			return nil, fmt.Errorf("TIFFIN_CORS_ORIGINS: %q is not an origin such as https://shop.example", given)
		}
		origins = append(origins, origin)
	}
	return origins, nil
}

func originOf(address string) string {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" {
		return ""
	}
	return strings.ToLower(parsed.Scheme + "://" + parsed.Host)
}

func secure(address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && parsed.Hostname() != "" && (parsed.Scheme == "https" || parsed.Scheme == "http" && wire.IsLoopback(parsed.Hostname()))
}

// CheckNotifyURL says if the channels cannot reach an address. It judges by the name
// alone, and calls nothing. A simulator can reach loopback.
func (c ChannelSettings) CheckNotifyURL(base string) error {
	parsed, err := url.Parse(base)
	if err != nil || c.simulated() && wire.IsLoopback(parsed.Hostname()) {
		return err
	}
	host := strings.ToLower(parsed.Hostname())
	private := wire.IsLoopback(host) || slices.ContainsFunc([]string{".local", ".localhost", ".internal", ".lan", ".home.arpa", ".svc"},
		func(suffix string) bool { return strings.HasSuffix(host, suffix) })
	if address, err := netip.ParseAddr(host); err == nil {
		private = !webhook.IsPublic(address)
	} else if !strings.Contains(host, ".") {
		private = true
	}
	if private {
		return fmt.Errorf("%s cannot be public, so no notification will arrive: set TIFFIN_NOTIFY_URL to an https address, such as a tunnel's", base)
	}
	return nil
}
