package persistence

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tiffin/tiffin/domain/fault"
	"github.com/tiffin/tiffin/messages"
)

// ErrStale means that a change was decided on a revision that is no longer the
// stored one. Nothing was written: load, and decide again.
var ErrStale = errors.New("another change came first")

type commitJob = job[*Change, struct{}]

// Commit stores a change with its events, durably and all or nothing. It returns
// ErrStale if another change came first, a *fault.Error if a constraint refused it
// or its premise is not stored, and any other error if the outcome is unknown.
func (s *Snapshots[State]) Commit(ctx context.Context, change *Change) error {
	queue := &s.store.commits
	if change.Order != nil && change.From == 0 {
		queue = &s.store.placings
	}
	queued := queue.add(change)
	if change.Forecast != nil {
		s.store.OnForecast(change.Checkout, change.Forecast)
	}
	_, err := queued.wait(ctx)
	if change.DrewTicket && (errors.Is(err, ErrStale) || errors.Is(err, ErrGroundless)) {
		s.store.tickets.giveBack(change.Order.ShopID, change.Order.Ticket)
	}
	return err
}

// commitGroup writes many changes with one statement and one fsync. Sorting makes
// every node lock rows in one order, and puts a payment's news before its order's.
func (s *Store) commitGroup(ctx context.Context, jobs []*commitJob) {
	slices.SortStableFunc(jobs, func(a, b *commitJob) int { return compareChanges(a.in, b.in) })
	distinct := make([]*commitJob, 0, len(jobs))
	for i, j := range jobs {
		// The statement names its winners by id, so only one change of an id may be in it.
		if j.err = ErrStale; i == 0 || jobs[i-1].in.ID != j.in.ID {
			distinct = append(distinct, j)
		}
	}
	s.commitOrSplit(ctx, distinct)
}

func compareChanges(a, b *Change) int {
	switch {
	case a.Payment != nil && b.Order != nil:
		return -1
	case a.Order != nil && b.Payment != nil:
		return 1
	}
	return strings.Compare(a.ID, b.ID)
}

// commitOrSplit halves a group that PostgreSQL refuses, so that one bad change fails alone.
func (s *Store) commitOrSplit(ctx context.Context, jobs []*commitJob) {
	if jobs = refuseGroundless(jobs); len(jobs) == 0 {
		return
	}
	batch := Batch{ID: nextBatchID(), Events: make([]messages.Event, 0, len(jobs))}
	winners, err := commitStatement(batch.ID, column(jobs, func(j *commitJob) *Change { return j.in })).run(ctx, s.batchPool)

	if refusal, refused := refusalOf(err); refused && len(jobs) > 1 {
		s.commitOrSplit(ctx, jobs[:len(jobs)/2])
		s.commitOrSplit(ctx, jobs[len(jobs)/2:])
		return
	} else if err != nil {
		for _, j := range jobs {
			j.err = refusal
		}
		return
	}

	slices.Sort(winners)
	for _, j := range jobs {
		if _, won := slices.BinarySearch(winners, j.in.ID); won {
			j.err = nil
			j.in.NoteStored()
			batch.add(j.in.Events)
		} else if j.in.AwaitedPayment() != "" {
			j.err = ErrGroundless
		}
	}
	s.OnCommit(len(jobs))
	s.announce(batch)
}

func (b *Batch) add(events []messages.Event) {
	for _, event := range events {
		if event.Subject != "" {
			b.Events = append(b.Events, event)
		}
	}
}

// refusalOf tells a statement that PostgreSQL rolled back for its data from one
// whose outcome is unknown, and says what the refusal means.
func refusalOf(err error) (meaning error, refused bool) { //nolint:revive // The first result is a value, not this function's failure.
	const sameRowTwice, badData, brokenConstraint, rolledBack, overLimit = "21", "22", "23", "40", "54"
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	switch {
	case !ok || !slices.Contains([]string{sameRowTwice, badData, brokenConstraint, rolledBack, overLimit}, pgErr.Code[:2]):
		return err, false
	case pgErr.Code[:2] == rolledBack, pgErr.ConstraintName == "outbox_pkey", pgErr.ConstraintName == "one_payment_per_business_ref":
		// Another node was writing the same thing at that moment.
		return ErrStale, true
	case pgErr.ConstraintName == "key_serves_one_payment":
		return fault.KeyReused(), true
	case pgErr.ConstraintName == "one_attempt_per_channel_trade":
		return fault.New(fault.FactConflict, "that channel trade number already belongs to another attempt"), true
	}
	return fault.New(fault.Internal, "the database refused the change: %s", pgErr.Message), true
}

var lastBatchID atomic.Int64

// nextBatchID is the time in Unix nanoseconds, and rises even if the clock does not.
func nextBatchID() int64 {
	for {
		last := lastBatchID.Load()
		if next := max(last+1, time.Now().UnixNano()); lastBatchID.CompareAndSwap(last, next) {
			return next
		}
	}
}
