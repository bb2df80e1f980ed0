package dev

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/tiffin/tiffin/cmd/tiffin/node"
)

const anyLoopbackPort = "127.0.0.1:0"

// startAsBefore starts the node with the last run's secrets and NATS address in place of those
// that were not given, so that tokens and subscribers outlast a restart.
func startAsBefore(ctx context.Context, settings node.Settings, options node.Options) (*node.Node, error) {
	path := filepath.Join(settings.DataDir, "kept")
	kept, err := node.ReadEnvFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		kept = node.Environment{
			"jwt": rand.Text() + rand.Text(), "admin": strings.ToLower(rand.Text()[:12]), "subscriber": rand.Text(), "nats": anyLoopbackPort,
		}
	} else if err != nil {
		return nil, err
	}
	natsWasGiven := settings.NATSListen != ""
	for name, setting := range map[string]*string{
		"jwt": &settings.JWTSecret, "admin": &settings.AdminPassword, "subscriber": &settings.SubscriberPassword, "nats": &settings.NATSListen,
	} {
		*setting = cmp.Or(*setting, kept[name])
	}

	// Only listening shows that a port is free: one that was merely tried can be taken the next moment.
	running, err := node.Start(ctx, settings, options)
	if errors.Is(err, syscall.EADDRINUSE) && !natsWasGiven {
		settings.NATSListen = anyLoopbackPort
		running, err = node.Start(ctx, settings, options)
	}
	if err != nil {
		return nil, err
	}
	if !natsWasGiven {
		kept["nats"] = running.Bus.Address()
	}
	if err := kept.WriteFile(path); err != nil {
		running.Stop()
		return nil, err
	}
	return running, nil
}
