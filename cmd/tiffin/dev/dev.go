// Package dev owns `tiffin dev` and `tiffin demo`: a whole Tiffin on loopback, with
// a private PostgreSQL, simulated channels and a demo shop. It is the only part of
// the binary that reaches the simulators.
package dev

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"path/filepath"

	"github.com/tiffin/tiffin/channel/alipay/alipaysim"
	"github.com/tiffin/tiffin/channel/simulator"
	"github.com/tiffin/tiffin/channel/wechat/wechatsim"
	"github.com/tiffin/tiffin/channel/wire"
	"github.com/tiffin/tiffin/cmd/tiffin/node"
	"github.com/tiffin/tiffin/persistence/localpg"
)

// retryScale makes a simulator resend a notification in seconds, not minutes.
const retryScale = 0.02

// simulated holds how to start each channel's simulator, by the name of its folder.
var simulated = map[string]func(simulator.Options) (simulator.Simulator, error){
	"alipay": alipaysim.Start,
	"wechat": wechatsim.Start,
}

// Run serves until ctx ends, and prints what to try.
func Run(ctx context.Context, settings node.Settings, options node.Options, out io.Writer) error {
	dataDir := settings.DataDir
	if err := confine(&settings); err != nil {
		return err
	}
	database, err := localpg.Start(ctx, localpg.Config{Dir: filepath.Join(settings.DataDir, "postgres")})
	if errors.Is(err, localpg.ErrInUse) {
		return fmt.Errorf("another `tiffin dev` is using %s", dataDir)
	} else if err != nil {
		return err
	}
	defer database.Stop() //nolint:errcheck // Its log has the cause, and the next start recovers.
	settings.DatabaseURL = database.URL()

	channels := node.Environment{}
	simulators := map[string]simulator.Simulator{}
	for name, start := range simulated {
		started, err := start(simulator.Options{Dir: filepath.Join(settings.DataDir, name), RetryScale: retryScale, EarlyBills: true})
		if err != nil {
			return err
		}
		defer started.Close()
		simulators[started.Channel()] = started
		maps.Copy(channels, started.Env())
	}
	pointed, err := channels.Settings()
	if err != nil {
		return err
	}
	settings.Channels = pointed.Channels

	options.Extend = func(n *node.Node) error { return addStorefront(n, simulators) }
	running, err := startAsBefore(ctx, settings, options)
	if err != nil {
		return err
	}
	defer running.Stop()
	tokens, err := seed(ctx, running)
	if err != nil {
		return err
	}
	if err := describe(running, channels, simulators, tokens).WriteFile(EnvFile(dataDir)); err != nil {
		return err
	}
	defer os.Remove(EnvFile(dataDir))

	welcome(out, running, tokens)
	<-ctx.Done()
	fmt.Fprintf(out, "\nStopping. The data stays in %s.\n", settings.DataDir)
	return nil
}

// confine drops every setting that points at something real, so that a .env
// written for production is harmless here.
func confine(settings *node.Settings) error {
	for name, address := range map[string]string{
		"TIFFIN_LISTEN": settings.Listen, "TIFFIN_NOTIFY_LISTEN": settings.NotifyListen, "TIFFIN_NATS_LISTEN": settings.NATSListen,
		"TIFFIN_METRICS_LISTEN": settings.MetricsListen,
	} {
		if host, _, _ := net.SplitHostPort(address); address != "" && !wire.IsLoopback(host) {
			return fmt.Errorf("%s must be on loopback, such as 127.0.0.1:8080: `tiffin dev` lets anyone pay with play money", name)
		}
	}
	if settings.DatabaseURL != "" {
		// These are a real node's secrets, and this one prints its own and signs tokens for anyone.
		settings.JWTSecret, settings.AdminPassword, settings.SubscriberPassword = "", "", ""
	}
	settings.DataDir = filepath.Dir(EnvFile(settings.DataDir))
	settings.PublicURL, settings.NotifyURL, settings.NATSURL, settings.JWKSURL, settings.JWTIssuer = "", "", "", "", ""
	settings.NATSReplicas = 0
	return os.MkdirAll(settings.DataDir, 0o700)
}

func welcome(out io.Writer, n *node.Node, tokens tokens) {
	fmt.Fprintf(out, `Tiffin is running, with simulated channels. Ctrl-C stops it.

  Order a meal    %[1]s/shop
  Kitchen board   %[1]s/kitchen     admin / %[2]s
  Console         %[1]s/console     admin / %[2]s
  API reference   %[1]s/docs
  Events          nats://subscriber:%[3]s@%[4]s

  Customer token  %[5]s
  Staff token     %[6]s
  Service key     %[7]s

Try, in another terminal:

  %[8]s demo
  curl %[1]s/api/v1/shops/demo/menu
`, n.URL, n.Settings.AdminPassword, n.Settings.SubscriberPassword, n.Bus.Address(), tokens.customer, tokens.staff, tokens.service, os.Args[0])
}
