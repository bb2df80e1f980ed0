package persistence

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"
)

// snapshotFormat is the version of the stored document.
const snapshotFormat = 1

// ErrUnreadable marks a stored snapshot that this build cannot read.
var ErrUnreadable = errors.New("unreadable snapshot")

// Snapshot is an order or a payment at one revision. State is never nil and
// never changes; at revision 0 it is the zero value, which does not exist yet.
type Snapshot[State any] struct {
	Revision int `json:"-"`
	Format   int `json:"format"`
	// Commands holds the ids of the last few commands, to recognise one that is sent again.
	Commands []string `json:"commands"`
	State    *State   `json:"state"`
	// Document is the snapshot as it is stored, once it has been.
	Document []byte `json:"-"`
}

// Blank is the snapshot of what has never been stored.
func Blank[State any]() Snapshot[State] { return Snapshot[State]{State: new(State)} }

// Decode reads a stored document.
func Decode[State any](revision int, document []byte) (Snapshot[State], error) {
	snapshot := Snapshot[State]{Revision: revision, Document: document}
	err := json.Unmarshal(document, &snapshot)
	switch {
	case err != nil:
		return snapshot, fmt.Errorf("%w: %w", ErrUnreadable, err)
	case snapshot.Format != snapshotFormat || snapshot.State == nil:
		return snapshot, fmt.Errorf("%w: it has format %d, and this build knows %d", ErrUnreadable, snapshot.Format, snapshotFormat)
	}
	return snapshot, nil
}

func (s Snapshot[State]) encode() ([]byte, error) {
	s.Format = snapshotFormat
	return json.Marshal(&s)
}

// Snapshots loads and commits one kind of entity, many callers to a statement.
type Snapshots[State any] struct {
	store     *Store
	table     string
	loads     batcher[string, storedRow]
	revisions batcher[string, storedRow]
}

type storedRow struct {
	revision int
	document []byte
}

func newSnapshots[State any](store *Store, table string) *Snapshots[State] {
	s := &Snapshots[State]{store: store, table: table}
	s.loads.run = store.readRows(`select id, revision, snapshot from ` + table + ` where id = any($1)`)
	s.revisions.run = store.readRows(`select id, revision, null::text from ` + table + ` where id = any($1)`)
	return s
}

// Load gives the latest snapshot, or a blank one.
func (s *Snapshots[State]) Load(ctx context.Context, id string) (Snapshot[State], error) {
	row, err := s.loads.add(id).wait(ctx)
	if err != nil || row.revision == 0 {
		return Blank[State](), err
	}
	return Decode[State](row.revision, row.document)
}

// Revision gives the latest revision, or 0.
func (s *Snapshots[State]) Revision(ctx context.Context, id string) (int, error) {
	row, err := s.revisions.add(id).wait(ctx)
	return row.revision, err
}

func (s *Store) readRows(sql string) func(context.Context, []*job[string, storedRow]) {
	return func(ctx context.Context, jobs []*job[string, storedRow]) {
		found := make(map[string]storedRow, len(jobs))
		rows, _ := s.batchPool.Query(ctx, sql, column(jobs, func(j *job[string, storedRow]) string { return j.in }))
		var (
			id  string
			row storedRow
		)
		_, err := pgx.ForEachRow(rows, []any{&id, &row.revision, &row.document}, func() error {
			found[id] = row
			return nil
		})
		for _, j := range jobs {
			j.out, j.err = found[j.in], err
		}
	}
}
