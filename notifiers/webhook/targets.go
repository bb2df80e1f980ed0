package webhook

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"syscall"
	"time"
)

const lookupTimeout = 3 * time.Second

var (
	errInternal = errors.New("the address is private, loopback or link-local, and TIFFIN_WEBHOOK_ALLOW_NETWORKS does not list it")
	errInClear  = errors.New("use https: plain http may go only to an address that TIFFIN_WEBHOOK_ALLOW_NETWORKS lists")
)

var (
	globalIPv6 = netip.MustParsePrefix("2000::/3")
	nat64      = netip.MustParsePrefix("64:ff9b::/96")
	// special holds what is not public, though netip takes it to be.
	special = []netip.Prefix{
		netip.MustParsePrefix("0.0.0.0/8"),
		netip.MustParsePrefix("100.64.0.0/10"),    // Carriers' NAT, and Alibaba Cloud's own services.
		netip.MustParsePrefix("168.63.129.16/32"), // Azure's host.
		netip.MustParsePrefix("192.0.0.0/24"),
		netip.MustParsePrefix("198.18.0.0/15"),
		netip.MustParsePrefix("240.0.0.0/4"),
		netip.MustParsePrefix("2001::/32"), // Teredo and 6to4 can wrap any IPv4 address.
		netip.MustParsePrefix("2002::/16"),
	}
	// numericHost matches such spellings of an address as 127.1 and 0x7f000001.
	numericHost = regexp.MustCompile(`(?i)(^|\.)(\d+|0x[0-9a-f]*)\.?$`)
)

// Targets says where webhooks may go: to any public address by https, and to some networks besides.
// Whoever registers an endpoint must not gain a way into the network that Tiffin runs in.
type Targets struct {
	allowed []netip.Prefix
	lookup  Lookup
}

// Lookup resolves a name, as net.Resolver's LookupNetIP does.
type Lookup func(ctx context.Context, network, host string) ([]netip.Addr, error)

// NewTargets allows the given networks and single addresses.
func NewTargets(networks []string, lookup Lookup) (Targets, error) {
	targets := Targets{lookup: lookup}
	for _, text := range networks {
		network, err := netip.ParsePrefix(text)
		if address, addressErr := netip.ParseAddr(text); addressErr == nil {
			network, err = address.Prefix(address.BitLen())
		}
		if err != nil {
			return Targets{}, fmt.Errorf("%q is neither an address nor a network such as 10.0.0.0/8", text)
		}
		targets.allowed = append(targets.allowed, network)
	}
	return targets, nil
}

// Check says what is wrong with a URL, without connecting to it. A name that does not
// resolve yet passes, since each connection's address is checked again.
func (t Targets) Check(ctx context.Context, target string) error {
	parsed, err := url.Parse(target)
	if err != nil || parsed.Hostname() == "" || parsed.Scheme != "https" && parsed.Scheme != "http" {
		return errors.New("this is not a URL such as https://example.com/hooks")
	}
	if _, err := strconv.ParseUint("0"+parsed.Port(), 10, 16); err != nil {
		return errors.New("the port must be at most 65535")
	}
	if parsed.User != nil {
		return errors.New("the URL cannot hold a user name or password; check the signature instead")
	}
	if address, err := netip.ParseAddr(parsed.Hostname()); err == nil {
		return t.permit(parsed.Scheme, address)
	}
	if numericHost.MatchString(parsed.Hostname()) {
		return errors.New("write an IPv4 address as four decimal numbers")
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	addresses, _ := t.lookup(ctx, "ip", parsed.Hostname())
	var refusal error
	for _, address := range addresses {
		if refusal = t.permit(parsed.Scheme, address); refusal == nil {
			break
		}
	}
	return refusal
}

// control makes a net.Dialer's Control. It sees the very address that is about to be
// dialled, so a name that changes its mind after Check gains nothing.
func (t Targets) control(scheme string) func(network, address string, _ syscall.RawConn) error {
	return func(_, address string, _ syscall.RawConn) error {
		parsed, err := netip.ParseAddrPort(address)
		if err != nil {
			return err
		}
		return t.permit(scheme, parsed.Addr())
	}
}

func (t Targets) permit(scheme string, address netip.Addr) error {
	switch {
	case within(address, t.allowed...):
		return nil
	case !IsPublic(address):
		return errInternal
	case scheme != "https":
		return errInClear
	}
	return nil
}

// IsPublic reports whether an address belongs to the internet at large.
func IsPublic(address netip.Addr) bool {
	address = unwrap(address)
	return address.IsGlobalUnicast() && !address.IsPrivate() && (address.Is4() || within(address, globalIPv6)) && !within(address, special...)
}

func within(address netip.Addr, networks ...netip.Prefix) bool {
	return slices.ContainsFunc(networks, func(network netip.Prefix) bool { return network.Contains(unwrap(address)) })
}

// unwrap gives the IPv4 address that an IPv6 one stands for, if any.
func unwrap(address netip.Addr) netip.Addr {
	address = address.WithZone("").Unmap()
	if nat64.Contains(address) {
		return netip.AddrFrom4([4]byte(address.AsSlice()[12:]))
	}
	return address
}
