package fleet

import (
	"bytes"
	"context"
	"net"
	"sync"
	"sync/atomic"
)

// Proxy is a stretch of network in front of a loopback address.
type Proxy struct {
	listener net.Listener
	target   string
	// flowing is write-locked while the proxy is stalled.
	flowing sync.RWMutex
	marker  atomic.Pointer[[]byte]
	cuts    atomic.Int64
}

func startProxy(target string) (*Proxy, error) {
	listener, err := listen()
	if err != nil {
		return nil, err
	}
	p := &Proxy{listener: listener, target: target}
	go func() {
		for {
			caller, err := listener.Accept()
			if err != nil {
				return
			}
			go p.carry(caller)
		}
	}()
	return p, nil
}

// Address is where the proxy listens.
func (p *Proxy) Address() string { return p.listener.Addr().String() }

// Stall holds back all bytes, as a partition does, until heal lets them arrive late.
func (p *Proxy) Stall() (heal func()) {
	p.flowing.Lock()
	return p.flowing.Unlock
}

// LoseRepliesTo lets each request that holds the marker reach the server, and cuts
// its connection when the reply comes, until heal is called.
func (p *Proxy) LoseRepliesTo(marker string) (heal func()) {
	p.marker.Store(new([]byte(marker)))
	return func() { p.marker.Store(nil) }
}

// RepliesLost counts the connections that LoseRepliesTo has cut.
func (p *Proxy) RepliesLost() int { return int(p.cuts.Load()) }

func (p *Proxy) close() { _ = p.listener.Close() }

func (p *Proxy) carry(caller net.Conn) {
	server, err := new(net.Dialer).DialContext(context.Background(), "tcp", p.target)
	if err != nil {
		_ = caller.Close()
		return
	}
	var doomed atomic.Bool
	go p.pump(caller, server, func(request []byte) bool {
		if marker := p.marker.Load(); marker != nil && bytes.Contains(request, *marker) {
			doomed.Store(true)
		}
		return true
	})
	p.pump(server, caller, func([]byte) bool {
		lost := doomed.Load()
		if lost {
			p.cuts.Add(1)
		}
		return !lost
	})
}

func (p *Proxy) pump(from, to net.Conn, passes func([]byte) bool) {
	defer from.Close()
	defer to.Close()
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		p.flowing.RLock()
		passed := err == nil && passes(buffer[:n])
		p.flowing.RUnlock()
		if !passed {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}
