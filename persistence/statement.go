package persistence

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"
)

// statement is one SQL statement of named steps, which returns the ids of the step "won". A step
// that has no rows is left out, so that the common commits open no table that they do not write.
type statement struct {
	steps []step
	args  []any
}

// step is a WITH query. Its name and those of the steps before it decide its SQL.
type step struct{ name, sql string }

// add adds a step. Each ? in it takes the next argument.
func (s *statement) add(name, sql string, args ...any) {
	s.steps, s.args = append(s.steps, step{name, sql}), append(s.args, args...)
}

func (s *statement) names() []string {
	return column(s.steps, func(each step) string { return each.name })
}

// statementTexts holds the text of each list of steps that has been run, by their names.
var statementTexts sync.Map

func (s *statement) text() string {
	shape := strings.Join(s.names(), ",")
	if known, found := statementTexts.Load(shape); found {
		text, _ := known.(string)
		return text
	}
	queries := make([]string, len(s.steps))
	for i, each := range s.steps {
		queries[i] = each.name + " as (" + each.sql + ")"
	}
	text := "with " + strings.Join(queries, ",\n") + "\nselect id from won"
	for i := range s.args {
		text = strings.Replace(text, "?", "$"+strconv.Itoa(i+1), 1)
	}
	statementTexts.Store(shape, text)
	return text
}

// buffers are one connection's, and are reused: growing them for each commit would double a node's garbage.
type buffers struct {
	pgproto3.FrontendMessage
	arguments, sending []byte
}

func buffersOf(conn *pgconn.PgConn) *buffers {
	kept, found := conn.CustomData()["buffers"].(*buffers)
	if !found {
		kept = &buffers{}
		conn.CustomData()["buffers"] = kept
	}
	return kept
}

// Encode, as a message, sends nothing. It lends pgx a send buffer that the arguments fit,
// in place of its own, which starts each statement at 1 KB.
func (b *buffers) Encode(unsent []byte) ([]byte, error) {
	const framing = 1024
	b.sending = slices.Grow(b.sending[:0], len(b.arguments)+framing)
	return append(b.sending, unsent...), nil
}

func (s *statement) run(ctx context.Context, pool *pgxpool.Pool) (ids []string, err error) {
	conn, err := pool.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Release()
	text := s.text()
	prepared, err := conn.Conn().Prepare(ctx, text, text)
	if err != nil {
		return nil, err
	}
	wire := conn.Conn().PgConn()
	kept := buffersOf(wire)
	kept.arguments = kept.arguments[:0]
	encoded := make([][]byte, len(s.args))
	for i, arg := range s.args {
		start := len(kept.arguments)
		if kept.arguments, err = conn.Conn().TypeMap().Encode(prepared.ParamOIDs[i], pgx.BinaryFormatCode, arg, kept.arguments); err != nil {
			return nil, err
		}
		encoded[i] = kept.arguments[start:]
	}
	wire.Frontend().Send(kept)
	result := wire.ExecPrepared(ctx, prepared.Name, encoded, []int16{pgx.BinaryFormatCode}, nil)
	for result.NextRow() {
		ids = append(ids, string(result.Values()[0]))
	}
	_, err = result.Close()
	return ids, err
}

// column takes one value from each row, to be sent as an array.
func column[Row, Value any](rows []Row, get func(Row) Value) pgtype.FlatArray[Value] {
	values := make([]Value, len(rows))
	for i, row := range rows {
		values[i] = get(row)
	}
	return values
}

// only gives the changes that pass a test.
func only(changes []*Change, passes func(*Change) bool) (passed []*Change) {
	for _, change := range changes {
		if passes(change) {
			passed = append(passed, change)
		}
	}
	return passed
}

// gather takes all the rows of one kind from the changes.
func gather[Row any](changes []*Change, get func(*Change) []Row) (rows []*Row) {
	for _, change := range changes {
		own := get(change)
		for i := range own {
			rows = append(rows, &own[i])
		}
	}
	return rows
}

// orNull makes the zero time null.
func orNull(t time.Time) pgtype.Timestamptz { return pgtype.Timestamptz{Time: t, Valid: !t.IsZero()} }
