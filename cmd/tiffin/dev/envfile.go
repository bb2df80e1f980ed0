package dev

import (
	"maps"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/tiffin/tiffin/channel/simulator"
	"github.com/tiffin/tiffin/cmd/tiffin/node"
)

// The variables in the env file that are not settings of a node.
const (
	envCustomerToken = "TIFFIN_DEV_CUSTOMER_TOKEN" //nolint:gosec // This is a name, not a credential.
	envStaffToken    = "TIFFIN_DEV_STAFF_TOKEN"    //nolint:gosec // The same.
	envServiceKey    = "TIFFIN_DEV_SERVICE_KEY"
	// envSimulator is followed by a channel's name.
	envSimulator = "TIFFIN_DEV_SIMULATOR_"
)

// EnvFile is where a running `tiffin dev` tells other commands, and shells, how to reach it.
func EnvFile(dataDir string) string { return filepath.Join(dataDir, "dev", "env") }

func describe(n *node.Node, channels node.Environment, simulators map[string]simulator.Simulator, tokens tokens) node.Environment {
	subscriber := url.URL{Scheme: "nats", Host: n.Bus.Address(), User: url.UserPassword("subscriber", n.Settings.SubscriberPassword)}
	environment := node.Environment{
		"TIFFIN_DATABASE_URL": n.Settings.DatabaseURL, "TIFFIN_PUBLIC_URL": n.URL, "TIFFIN_LISTEN": strings.TrimPrefix(n.URL, "http://"),
		"TIFFIN_NATS_URL": subscriber.String(), "TIFFIN_NATS_SUBSCRIBER_PASSWORD": n.Settings.SubscriberPassword,
		"TIFFIN_JWT_SECRET": n.Settings.JWTSecret, "TIFFIN_ADMIN_PASSWORD": n.Settings.AdminPassword,
		envCustomerToken: tokens.customer, envStaffToken: tokens.staff, envServiceKey: tokens.service,
	}
	for name, started := range simulators {
		environment[envSimulator+name] = started.URL()
	}
	maps.Copy(environment, channels)
	return environment
}
