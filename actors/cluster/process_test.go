package cluster

import (
	"context"
	"flag"
	"fmt"
	"io"
	"net/rpc"
	"os"
	"os/exec"
	"strconv"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiffin/tiffin/domain/ident"
	"github.com/tiffin/tiffin/persistence/membership"
	"github.com/tiffin/tiffin/test/ports"
)

// Two clustered nodes in one process race inside Proto.Actor, so each is this
// test binary run again, and driven over its standard input and output.
const settingsVariable = "TIFFIN_TEST_CLUSTER_NODE"

type settings struct {
	URL, Listen, Advertise string
	Solo                   bool
}

func TestMain(m *testing.M) {
	text, isNode := os.LookupEnv(settingsVariable)
	if !isNode {
		// These tests mostly wait for heartbeats, so more can run at once than there are cores.
		_ = flag.Set("test.parallel", "8")
		os.Exit(m.Run())
	}
	if err := runNode(text); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runNode(text string) error {
	var s settings
	if err := json.Unmarshal([]byte(text), &s); err != nil {
		return err
	}
	pool, err := pgxpool.New(context.Background(), s.URL)
	if err != nil {
		return err
	}
	h := newHost(Config{Members: membership.New(pool), Listen: s.Listen, Advertise: s.Advertise, Solo: s.Solo})
	if err := rpc.Register(&Controls{h}); err != nil {
		return err
	}
	rpc.ServeConn(pipes{os.Stdin, os.Stdout})
	return nil
}

type pipes struct {
	io.Reader
	io.WriteCloser
}

// Controls is exported, with its arguments, for net/rpc.
type Controls struct{ host *host }

type Question struct {
	ID    string
	Probe probe
}

type Answer struct{ Echo echo }

type Status struct {
	ID, Address string
	Owned       ident.SlotSet
	Links       int
}

func (c *Controls) Join(bool, *bool) error  { return c.host.Join(context.Background()) }
func (c *Controls) Leave(bool, *bool) error { return c.host.Leave(context.Background()) }
func (c *Controls) LetGo(bool, *bool) error { c.host.letGo(); return nil }

func (c *Controls) TimesHandled(text string, times *int) error {
	*times = c.host.timesHandled(text)
	return nil
}

func (c *Controls) Ask(question Question, answer *Answer) (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	answer.Echo, err = c.host.kind.Ask(ctx, question.ID, question.Probe)
	return err
}

func (c *Controls) Status(_ bool, status *Status) error {
	g := c.host.gateway
	*status = Status{ID: g.self, Address: g.system.Address(), Owned: c.host.OwnedSlots()}
	for _, id := range c.host.placement.current.Load().members {
		if g.reaches(id) {
			status.Links++
		}
	}
	return nil
}

type process struct {
	command *exec.Cmd
	client  *rpc.Client
	id      string
	address string
}

func startProcess(t *testing.T, db database, s settings) *process {
	t.Helper()
	s.URL = db.url
	text, err := json.Marshal(s)
	require.NoError(t, err)
	var crashes transcript
	command := exec.Command(os.Args[0])
	command.Env, command.Stderr = append(os.Environ(), settingsVariable+"="+string(text)), &crashes
	in, err := command.StdinPipe()
	require.NoError(t, err)
	out, err := command.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, command.Start())
	p := &process{command: command, client: rpc.NewClient(pipes{out, in})}
	t.Cleanup(func() {
		p.kill(t)
		assert.Empty(t, crashes.String(), "a node panicked or raced")
	})
	return p
}

func (p *process) kill(t *testing.T) {
	t.Helper()
	if p.command.ProcessState == nil {
		require.NoError(t, p.command.Process.Kill())
		require.Error(t, p.command.Wait())
	}
}

func (p *process) do(method string) error { return p.client.Call("Controls."+method, true, new(bool)) }

func (p *process) mustJoin(t *testing.T) *process {
	t.Helper()
	require.NoError(t, p.do("Join"))
	status := p.status(t)
	p.id, p.address = status.ID, status.Address
	return p
}

func (p *process) status(t *testing.T) (status Status) {
	t.Helper()
	require.NoError(t, p.client.Call("Controls.Status", true, &status))
	return status
}

func (p *process) timesHandled(t *testing.T, text string) (times int) {
	t.Helper()
	require.NoError(t, p.client.Call("Controls.TimesHandled", text, &times))
	return times
}

func (p *process) ask(id string, request probe) (echo, error) {
	var answer Answer
	err := p.client.Call("Controls.Ask", Question{id, request}, &answer)
	return answer.Echo, err
}

func (p *process) mustAsk(t *testing.T, id string, request probe) echo {
	t.Helper()
	reply, err := p.ask(id, request)
	require.NoError(t, err)
	return reply
}

// ownedID gives an id that the node owns.
func (p *process) ownedID(t *testing.T) (id string) {
	t.Helper()
	var owned ident.SlotSet
	eventually(t, "the node owns a slot", func() bool { owned = p.status(t).Owned; return owned != ident.SlotSet{} })
	for i := 0; ; i++ {
		if id = strconv.Itoa(i); owned.Has(ident.Slot(id)) {
			return id
		}
	}
}

// startCluster starts nodes together, and waits until they have settled.
func startCluster(t *testing.T, db database, size int) []*process {
	t.Helper()
	nodes, joined := make([]*process, size), make(chan error, size)
	for i := range nodes {
		nodes[i] = startProcess(t, db, settings{Listen: ports.ReserveAddress()})
		go func() { joined <- nodes[i].do("Join") }()
	}
	for range nodes {
		require.NoError(t, <-joined)
	}
	for _, node := range nodes {
		status := node.status(t)
		node.id, node.address = status.ID, status.Address
	}
	settle(t, nodes...)
	return nodes
}

// settle waits until the nodes reach each other and each slot has one owner among them.
func settle(t *testing.T, nodes ...*process) {
	t.Helper()
	ids := make([]string, len(nodes))
	for i, node := range nodes {
		ids[i] = node.id
	}
	eventually(t, "the nodes agree", func() bool {
		for _, node := range nodes {
			status := node.status(t)
			if status.Links != len(nodes)-1 {
				return false
			}
			for slot := range ident.Slots {
				if status.Owned.Has(slot) != (ownerOf(slot, ids) == node.id) {
					return false
				}
			}
		}
		return true
	})
}

// askOwner repeats a request until owner is the one to handle it: on a busy
// machine, a node may take its peer for silent at any moment.
func (p *process) askOwner(t *testing.T, owner *process, id string, request probe) (reply echo) {
	t.Helper()
	eventually(t, "the owner answers", func() bool { reply = p.mustAsk(t, id, request); return reply.Node == owner.id })
	return reply
}
