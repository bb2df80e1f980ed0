// Package ports owns the loopback ports of test servers that stop and start again, or whose
// address is needed before they start. A port that the kernel chose is anyone's once it is closed.
package ports

import (
	"context"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
)

// These lie below the ports of outgoing connections and of a local PostgreSQL.
const first, count = 10_000, 10_000

// claims keeps each claim open, which it would not be once it was collected.
var claims sync.Map

// Reserve gives a TCP port on which nothing listens. Until this process ends, no process's Reserve
// gives it again, even while its server is down: the UDP port of that number is held as the claim.
func Reserve() int {
	var config net.ListenConfig
	for range count {
		port := first + rand.IntN(count)
		address := Address(port)
		claim, err := config.ListenPacket(context.Background(), "udp", address)
		if err != nil {
			continue
		}
		claims.Store(port, claim)
		if listener, err := config.Listen(context.Background(), "tcp", address); err == nil && listener.Close() == nil {
			return port
		}
	}
	panic("no loopback port can be reserved")
}

// ReserveAddress is Reserve as a host and port.
func ReserveAddress() string { return Address(Reserve()) }

// Address is the loopback address with a port.
func Address(port int) string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(port)) }
