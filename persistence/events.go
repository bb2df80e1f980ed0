package persistence

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// withinBatch sorts the events of one commit, in which an order's may follow from its payment's.
const withinBatch = `starts_with(type, 'order.'), entity_id, revision`

// TimelineEntry is a stored event, with what is never published of it.
type TimelineEntry struct {
	By, Detail string
	Body       []byte
}

// Timeline gives the events of orders and payments, oldest first.
func (s *Store) Timeline(ctx context.Context, ids ...string) ([]TimelineEntry, error) {
	// The running maximum keeps each entity's events in order even if nodes' clocks differ.
	return collect[TimelineEntry](ctx, s, `
		select coalesce(actor, ''), coalesce(detail, ''), body from (
			select created_at, id from orders where id = any($1) union all select created_at, id from payments where id = any($1)
		) entities (born_at, entity_id) join events using (born_at, entity_id)
		order by max(batch) over (partition by entity_id order by revision), `+withinBatch, ids)
}

// ServiceEvent is one of a service's events, and its place among them.
type ServiceEvent struct {
	Position int64
	Body     []byte
}

// ServiceEvents gives a service's events after a position. Positions are given out
// here, one reader at a time, and not at commit: commits finish out of order, and
// a reader would pass an event that had yet to appear.
func (s *Store) ServiceEvents(ctx context.Context, service string, after int64, limit int) ([]ServiceEvent, error) {
	numbering := &pgx.Batch{}
	numbering.Queue(`select pg_advisory_xact_lock(hashtext('events of ' || $1))`, service)
	numbering.Queue(`
		update events set position = numbered.position from (
			select born_at, entity_id, revision, nextval('event_positions') as position from (
				select born_at, entity_id, revision, batch from events
				where service = $1 and position is null and batch <= (
					select max(batch) from (
						select batch from events where service = $1 and position is null order by position, batch limit $2) oldest)
				order by batch, `+withinBatch+`) ordered
		) numbered
		where (events.born_at, events.entity_id, events.revision) = (numbered.born_at, numbered.entity_id, numbered.revision)`, service, limit)
	if err := s.pool.SendBatch(ctx, numbering).Close(); err != nil {
		return nil, err
	}
	return collect[ServiceEvent](ctx, s, `
		select position, body from events where service = $1 and position > $2 order by position limit $3`, service, after, limit)
}

// PruneEvents deletes up to limit events from before a time, except those of batches
// still owed to the stream, and reports how many.
func (s *Store) PruneEvents(ctx context.Context, before time.Time, limit int) (int, error) {
	tag, err := s.pool.Exec(ctx, `
		delete from events where ctid = any(array(
			select ctid from events where batch < least($1, (select min(batch) from outbox)) order by batch limit $2))`,
		before.UnixNano(), limit)
	return int(tag.RowsAffected()), err
}
