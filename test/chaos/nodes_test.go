package chaos

import (
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiffin/tiffin/cmd/tiffin/node"
	"github.com/tiffin/tiffin/domain/fault"
	"github.com/tiffin/tiffin/httpapi/view"
	"github.com/tiffin/tiffin/test/localcluster/fleet"
	"github.com/tiffin/tiffin/test/ports"
	"github.com/tiffin/tiffin/test/rig"
)

// newNATS describes one server, which ends with the test.
func newNATS(t *testing.T) fleet.NATS {
	t.Helper()
	servers := fleet.NewNATS(1, t.TempDir(), func(string) io.Writer { return io.Discard })
	t.Cleanup(servers.Kill)
	return servers
}

func with(settings node.Environment, name, value string) node.Environment {
	changed := maps.Clone(settings)
	changed[name] = value
	return changed
}

func readyStatus(t *testing.T, url string) int {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url+"/readyz", nil)
	require.NoError(t, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	return response.StatusCode
}

// TestTwoNodes takes one pair through its life, since a node is dear to start.
func TestTwoNodes(t *testing.T) {
	t.Parallel()
	servers := newNATS(t)
	require.NoError(t, servers.Start(t.Context()))
	settings := rig.Prepare(t, node.Environment{"TIFFIN_NATS_URL": servers.URL(), "TIFFIN_LISTEN": "127.0.0.1:0"}).Env
	first, second := rig.Launch(t, with(settings, "TIFFIN_DRAIN_DELAY", "3s"), "serve"), rig.Launch(t, settings, "serve")
	for _, p := range []*rig.Process{first, second} {
		p.URL = p.AwaitOutput(regexp.MustCompile(`"Tiffin is serving","url":"([^"]+)"`))[1]
	}
	store := inspect(t, settings["TIFFIN_DATABASE_URL"])
	callers := rig.Furnish(t, first.URL, store)

	t.Run("that start together migrate once", func(t *testing.T) {
		applied := column(t, store, `select version_id::text from goose_db_version order by version_id`)
		assert.Contains(t, applied, "1")
		assert.Equal(t, slices.Compact(slices.Clone(applied)), applied)
	})

	t.Run("are listed with their shares", func(t *testing.T) {
		output, exitCode := rig.Run(t, settings, "cluster", "status")
		assert.Zero(t, exitCode, output)
		assert.Len(t, regexp.MustCompile(`127\.0\.0\.1:\d+ +UP +[1-9]`).FindAllString(output, -1), 2, output)
	})

	t.Run("show each other's writes", func(*testing.T) {
		urls := []string{first.URL, second.URL}
		for i := range 20 {
			writer, reader := callers.Customer.At(urls[i%2]), callers.Customer.At(urls[1-i%2])
			path := "/orders/" + rig.Read[view.Order](writer.Post("/orders", rig.NewOrder()), http.StatusCreated).ID
			placed := rig.Read[view.Order](reader.Get(path), http.StatusOK)
			cancelled := rig.Read[view.Order](writer.Post(path+"/cancellation", rig.Object{"version": placed.Version}), http.StatusOK)
			assert.Equal(t, cancelled, rig.Read[view.Order](reader.Get(path), http.StatusOK))
		}
	})

	t.Run("both close a shop and disable an account", func(t *testing.T) {
		customer, cook := callers.Customer.At(second.URL), callers.Staff.At(second.URL)
		const orders = "/management/orders?shopId=" + rig.Shop
		customer.Post("/orders", rig.NewOrder()).Is(http.StatusCreated)
		cook.Get(orders).Is(http.StatusOK)

		callers.NewShop(rig.Shop, rig.Object{"name": "Canteen", "open": false})
		callers.Admin.Do(http.MethodPatch, "/management/staff/cook", "", rig.Object{"disabled": true}).Is(http.StatusOK)
		rig.Await(t, "the shop to close", func() bool { return customer.Post("/orders", rig.NewOrder()).Problem().Code == fault.ShopClosed })
		rig.Await(t, "the session to end", func() bool { return cook.Get(orders).Status == http.StatusUnauthorized })
	})

	t.Run("turn away a node that cannot work with them", func(t *testing.T) {
		unreachable := ports.ReserveAddress()
		for why, p := range map[string]*rig.Process{
			"this node's NATS is embedded":             rig.Launch(t, with(settings, "TIFFIN_NATS_URL", ""), "serve"),
			"cannot reach this node at " + unreachable: rig.Launch(t, with(settings, "TIFFIN_CLUSTER_ADVERTISE", unreachable), "serve"),
		} {
			assert.Equal(t, 1, p.Wait())
			assert.Contains(t, p.Output.String(), why)
		}
	})

	t.Run("drain on SIGTERM", func(t *testing.T) {
		// A lock holds one request under way until the node has stopped listening.
		lock, err := store.Pool().Begin(t.Context())
		require.NoError(t, err)
		defer lock.Rollback(t.Context())
		_, err = lock.Exec(t.Context(), `set local idle_in_transaction_session_timeout = 0; lock table api_keys in share mode`)
		require.NoError(t, err)
		answered := make(chan rig.Response, 1)
		go func() { answered <- callers.Admin.Post("/management/api-keys", rig.Object{"name": "late"}) }()
		rig.Await(t, "the request to wait", func() bool {
			return len(column(t, store, `select mode from pg_locks where relation = 'api_keys'::regclass and not granted
				and database = (select oid from pg_database where datname = current_database())`)) > 0
		})

		first.Signal(syscall.SIGTERM)
		rig.Await(t, "the node to report not ready", func() bool { return readyStatus(t, first.URL) == http.StatusServiceUnavailable })
		rig.Await(t, "the node to stop listening", func() bool { return !fleet.Listening(t.Context(), strings.TrimPrefix(first.URL, "http://")) })
		require.NoError(t, lock.Commit(t.Context()))
		(<-answered).Is(http.StatusCreated)
		assert.Zero(t, first.Wait())
		assert.Equal(t, []string{"UP"}, column(t, store, `select state from cluster_members`))

		second.Signal(syscall.SIGTERM)
		assert.Zero(t, second.Wait())
		output, exitCode := rig.Run(t, settings, "cluster", "status")
		assert.Equal(t, 1, exitCode)
		assert.Contains(t, output, "no node is running")
	})
}
