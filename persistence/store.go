// Package persistence owns PostgreSQL: the schema, the group commit that gives
// Tiffin its speed, the outbox, and every query. PostgreSQL is the referee: a
// write counts only if the revision that it was decided on is still the stored one.
package persistence

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tiffin/tiffin/domain/ident"
	"github.com/tiffin/tiffin/domain/order"
	"github.com/tiffin/tiffin/domain/payment"
	"github.com/tiffin/tiffin/messages"
)

const (
	defaultConnections = 10
	pollTimeout        = 30 * time.Second
	// batchConnections is one for the caches, two for commits, and one each for the
	// loads and the revision checks of orders and of payments.
	batchConnections = 7
)

// Store is one node's way to the database.
type Store struct {
	Orders   *Snapshots[order.Order]
	Payments *Snapshots[payment.Payment]

	pool *pgxpool.Pool
	// batchPool keeps commands from waiting behind lists and reports.
	batchPool *pgxpool.Pool
	// commits takes orders and payments together, since two smaller statements would spend more
	// on what a statement costs by itself. New orders go apart, so that a flood of them holds up no money.
	commits, placings batcher[*Change, struct{}]
	installation      ident.Installation
	committed         chan Batch
	caches            caches
	tickets           ticketBlocks
	// OnCommit, set before use, is told the size of each group commit.
	OnCommit func(changes int)
	// OnForecast, set before use, is told what a payment's change has for its order, once that change is queued. It must not wait.
	OnForecast func(orderID string, forecast *messages.Forecast)
}

// Open connects, and brings the schema up to date.
func Open(ctx context.Context, url string) (*Store, error) {
	return open(ctx, url, migrate)
}

// Inspect connects without changing anything, and refuses a schema of another version.
func Inspect(ctx context.Context, url string) (*Store, error) {
	return open(ctx, url, checkSchema)
}

func open(ctx context.Context, url string, prepare func(context.Context, *pgxpool.Pool) error) (*Store, error) {
	config, err := poolConfig(url)
	if err != nil {
		return nil, err
	}
	s := &Store{committed: make(chan Batch, committedBacklog), OnCommit: func(int) {}, OnForecast: func(string, *messages.Forecast) {}}
	if s.pool, err = pgxpool.NewWithConfig(ctx, config); err != nil {
		return nil, err
	}
	batchConfig := config.Copy()
	batchConfig.MaxConns = batchConnections
	batchConfig.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		// These statements have one good plan, however small the tables are when it is made.
		_, err := conn.Exec(ctx, durable+"; set plan_cache_mode = force_generic_plan; set enable_seqscan = off")
		return err
	}
	if s.batchPool, err = pgxpool.NewWithConfig(ctx, batchConfig); err != nil {
		s.pool.Close()
		return nil, err
	}
	s.Orders, s.Payments = newSnapshots[order.Order](s, "orders"), newSnapshots[payment.Payment](s, "payments")
	s.commits.run, s.placings.run = s.commitGroup, s.commitGroup
	s.caches.init()

	if err = prepare(ctx, s.pool); err == nil {
		err = s.pool.QueryRow(ctx, `select secret from installation`).Scan(&s.installation)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// durable overrides a server or role that acknowledges commits before they are on
// disk, and leaves any stricter setting alone. Compiling plans only slows queries this short.
const durable = `select set_config('synchronous_commit', 'on', false) where current_setting('synchronous_commit') = 'off'; set jit = off`

func poolConfig(url string) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, fmt.Errorf("not a PostgreSQL URL: %w", err)
	}
	config.MaxConns = max(config.MaxConns, defaultConnections)
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = 5 * time.Second
	}
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		// A paused node must not keep a transaction's locks.
		_, err := conn.Exec(ctx, durable+"; set idle_in_transaction_session_timeout = '10s'")
		return err
	}
	return config, nil
}

// Close waits for queries in flight, and disconnects.
func (s *Store) Close() {
	s.batchPool.Close()
	s.pool.Close()
}

// Pool is for the packages below this one, which hold the SQL of their own subjects.
func (s *Store) Pool() *pgxpool.Pool { return s.pool }

// Installation is the secret from which this database's ids are derived.
func (s *Store) Installation() ident.Installation { return s.installation }

// Ping reports whether the database answers.
func (s *Store) Ping(ctx context.Context) error { return s.pool.Ping(ctx) }

// CheckDurability refuses a server that can lose a commit in a power cut.
func (s *Store) CheckDurability(ctx context.Context) error {
	var fsync bool
	if err := s.pool.QueryRow(ctx, `select current_setting('fsync')::boolean`).Scan(&fsync); err != nil {
		return err
	}
	if !fsync {
		return errors.New("the server runs with fsync = off, so a power cut can lose acknowledged payments")
	}
	return nil
}

// collect reads a query's rows into structs, column by column in order.
func collect[Row any](ctx context.Context, s *Store, sql string, args ...any) ([]Row, error) {
	rows, _ := s.pool.Query(ctx, sql, args...)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Row])
}

// collectIDs reads a query's one column of text. Workers poll with it, and must outlast a connection that goes silent.
func (s *Store) collectIDs(ctx context.Context, sql string, args ...any) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	rows, _ := s.pool.Query(ctx, sql, args...)
	return pgx.CollectRows(rows, pgx.RowTo[string])
}
