package persistence

import (
	"context"
	"time"

	"github.com/tiffin/tiffin/messages"
)

// committedBacklog bounds the batches that wait in memory to be published.
const committedBacklog = 256

// Batch is the events to publish of one commit.
type Batch struct {
	ID     int64
	Events []messages.Event
}

// Committed gives this node's batches right after their commits. A batch that
// finds no room is left to the outbox.
func (s *Store) Committed() <-chan Batch { return s.committed }

func (s *Store) announce(batch Batch) {
	if len(batch.Events) > 0 {
		select {
		case s.committed <- batch:
		default:
		}
	}
}

// ClaimUnpublished gives up to limit of the oldest batches that their nodes have not
// published in time, and keeps other nodes off them for a few seconds.
func (s *Store) ClaimUnpublished(ctx context.Context, limit int) ([]Batch, error) {
	rows, err := collect[struct {
		Batch             int64
		EntityID, Subject string
		Revision          int
		Body              []byte
	}](ctx, s, `
		with claimed as (
			update outbox set due_at = default where batch = any(array(
				select batch from outbox where due_at <= now() order by batch limit $1 for update skip locked))
			returning batch)
		select batch, coalesce(entity_id, ''), coalesce(subject, ''), coalesce(revision, 0), body
		from claimed left join lateral (
			select entity_id, type, subject, revision, body from events where batch = claimed.batch offset 0) e on true
		order by batch, `+withinBatch, limit)
	var batches []Batch
	for _, row := range rows {
		if len(batches) == 0 || batches[len(batches)-1].ID != row.Batch {
			batches = append(batches, Batch{ID: row.Batch})
		}
		batches[len(batches)-1].add([]messages.Event{{EntityID: row.EntityID, Revision: row.Revision, Subject: row.Subject, Body: row.Body}})
	}
	return batches, err
}

// OweAgain puts the events since a time back in the outbox, for the running nodes
// to publish, and reports how many there are.
func (s *Store) OweAgain(ctx context.Context, since time.Time) (events int, err error) {
	err = s.pool.QueryRow(ctx, `
		with recent as (select batch, count(*) as events from events where batch >= $1 and subject is not null group by batch),
			owed as (insert into outbox (batch, due_at) select batch, now() from recent on conflict do nothing)
		select coalesce(sum(events), 0) from recent`, since.UnixNano()).Scan(&events)
	return events, err
}

// StreamMark is a message of the stream, at or before which lie all the events that
// have left the outbox. While the stream has that message, it has lost none of them.
type StreamMark struct {
	// StoredAt is when the stream stored the message, which tells it from another at its sequence.
	StoredAt time.Time
	Sequence int64
}

// StreamMark gives the mark last recorded, which is zero before the first.
func (s *Store) StreamMark(ctx context.Context) (mark StreamMark, err error) {
	var storedAt timestamp
	err = s.pool.QueryRow(ctx, `select stream_stored_at, stream_sequence from installation`).Scan(&storedAt, &mark.Sequence)
	mark.StoredAt = storedAt.Time
	return mark, err
}

// MoveStreamMark records a new mark unless another node has moved the old one. With
// it, either the published batches leave the outbox or, if owedSince is not zero,
// every batch since then goes back in.
func (s *Store) MoveStreamMark(ctx context.Context, from, to StreamMark, owedSince time.Time, published ...int64) (moved bool, err error) {
	// Losing this commit only repeats its work, so it need not wait for the disk.
	err = s.pool.QueryRow(ctx, `
		with moved as (
			update installation set stream_stored_at = $3, stream_sequence = $4
			where stream_stored_at is not distinct from $1 and stream_sequence = $2
			returning set_config('synchronous_commit', 'off', true)
		), paid as (
			delete from outbox where not $5 and batch = any($7) and exists (select from moved)
		), owed as (
			insert into outbox (batch, due_at)
			select distinct batch, now() from events where $5 and batch >= $6 and subject is not null and exists (select from moved)
			on conflict do nothing)
		select exists (select from moved)`,
		orNull(from.StoredAt), from.Sequence, orNull(to.StoredAt), to.Sequence, !owedSince.IsZero(), owedSince.UnixNano(), published).Scan(&moved)
	return moved, err
}
