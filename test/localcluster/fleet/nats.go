package fleet

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats-server/v2/server"

	"github.com/tiffin/tiffin/test/ports"
)

// natsVariable carries a NATSServer to the child that is to be it.
const natsVariable = "TIFFIN_FLEET_NATS"

// NATSServer is a JetStream server in a process of its own: this program, run again.
type NATSServer struct {
	Name, StoreDir    string
	Port, ClusterPort int
	Routes            string

	output  io.Writer
	process *Process
}

// ServeNATSIfAsked must be the first call of a program that starts NATS servers.
// In the child that is to be one, it never returns.
func ServeNATSIfAsked() {
	described := os.Getenv(natsVariable)
	if described == "" {
		return
	}
	var s NATSServer
	if err := json.Unmarshal([]byte(described), &s); err != nil {
		log.Fatal(err)
	}
	options := &server.Options{
		ServerName: s.Name, Host: loopback, Port: s.Port, NoSigs: true, Logtime: true,
		JetStream: true, StoreDir: s.StoreDir, JetStreamMaxStore: 1 << 40,
	}
	if s.Routes != "" {
		options.Cluster, options.Routes = server.ClusterOpts{Name: "fleet", Host: loopback, Port: s.ClusterPort}, server.RoutesFromStr(s.Routes)
	}
	running, err := server.NewServer(options)
	if err != nil {
		log.Fatal(err)
	}
	running.ConfigureLogger()
	running.Start()
	_, _ = io.Copy(io.Discard, os.Stdin) // It ends when the parent does.
	os.Exit(0)
}

// Start starts the server on its port and store, and waits until it listens.
func (s *NATSServer) Start(ctx context.Context) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	described, err := json.Marshal(s)
	if err != nil {
		return err
	}
	if s.process, err = launch(s.output, map[string]string{natsVariable: string(described)}, program); err != nil {
		return err
	}
	return await(ctx, s.Name+" to listen", func() bool { return Listening(ctx, ports.Address(s.Port)) })
}

// Kill is kill -9.
func (s *NATSServer) Kill() {
	if s.process != nil {
		s.process.Kill()
	}
}

// Wipe kills the server and deletes its store.
func (s *NATSServer) Wipe() error {
	s.Kill()
	return os.RemoveAll(s.StoreDir)
}

// NATS is one server, or a cluster of them.
type NATS []*NATSServer

// NewNATS describes servers with their stores in dir. It starts none.
func NewNATS(size int, dir string, output func(name string) io.Writer) NATS {
	servers, routes := make(NATS, size), make([]string, size)
	for i := range servers {
		name := fmt.Sprint("nats-", i+1)
		servers[i] = &NATSServer{Name: name, StoreDir: filepath.Join(dir, name), Port: ports.Reserve(), ClusterPort: ports.Reserve(), output: output(name)}
		routes[i] = "nats://" + ports.Address(servers[i].ClusterPort)
	}
	if size > 1 {
		for _, s := range servers {
			s.Routes = strings.Join(routes, ",")
		}
	}
	return servers
}

// Start starts every server.
func (n NATS) Start(ctx context.Context) error {
	for _, s := range n {
		if err := s.Start(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Kill kills every server.
func (n NATS) Kill() {
	for _, s := range n {
		s.Kill()
	}
}

// URL lists the servers as TIFFIN_NATS_URL does.
func (n NATS) URL() string {
	urls := make([]string, len(n))
	for i, s := range n {
		urls[i] = "nats://" + ports.Address(s.Port)
	}
	return strings.Join(urls, ",")
}
