package fleet

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tiffin/tiffin/test/ports"
)

const (
	probeEvery   = 100 * time.Millisecond
	probeTimeout = 2 * time.Second
)

// Node is a `tiffin serve` process.
type Node struct {
	*Process
	Name, URL string
	// Link is the proxy at the address that the node advertises to the others.
	Link *Proxy

	ready atomic.Bool
}

// AddNode starts one more node, and waits until it is ready.
func (f *Fleet) AddNode(ctx context.Context) (*Node, error) {
	address, clusterAddress := ports.ReserveAddress(), ports.ReserveAddress()
	link, err := startProxy(clusterAddress)
	if err != nil {
		return nil, err
	}
	n := &Node{Name: fmt.Sprint("node-", f.started.Add(1)), URL: "http://" + address, Link: link}
	settings := maps.Clone(f.Settings)
	settings["TIFFIN_LISTEN"], settings["TIFFIN_CLUSTER_LISTEN"], settings["TIFFIN_CLUSTER_ADVERTISE"] = address, clusterAddress, link.Address()
	if n.Process, err = launch(f.config.Output(n.Name), settings, f.config.Binary, "serve"); err != nil {
		link.close()
		return nil, err
	}
	f.mu.Lock()
	f.nodes = append(f.nodes, n)
	f.mu.Unlock()
	go n.followReadiness()

	if err = await(ctx, n.Name+" to be ready", func() bool { return n.Ready() || n.Exited() }); err == nil && n.Exited() {
		err = fmt.Errorf("%s ended with %s before it was ready", n.Name, n.command.ProcessState)
	}
	return n, err
}

// Nodes gives the nodes whose processes have not ended, oldest first.
func (f *Fleet) Nodes() []*Node {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.nodes = slices.DeleteFunc(f.nodes, (*Node).Exited)
	return slices.Clone(f.nodes)
}

// Ready reports what the last probe of /readyz found.
func (n *Node) Ready() bool { return n.ready.Load() }

func (n *Node) followReadiness() {
	defer n.Link.close()
	for !n.Exited() {
		n.ready.Store(n.probe())
		time.Sleep(probeEvery)
	}
}

func (n *Node) probe() bool {
	ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, n.URL+"/readyz", nil)
	if err != nil {
		return false
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	return err == nil && response.StatusCode == http.StatusOK
}
