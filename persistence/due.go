package persistence

import (
	"context"
	"time"

	"github.com/tiffin/tiffin/domain/ident"
)

// Due gives the ids in the given slots whose due time has come, longest overdue first.
func (s *Snapshots[State]) Due(ctx context.Context, slots ident.SlotSet, now time.Time, limit int) ([]string, error) {
	return s.store.collectIDs(ctx, `
		select id from `+s.table+` where due_at <= $1 and get_bit($2::bytea, slot) = 1 order by due_at limit $3`, now, slots[:], limit)
}

// DueCalls gives the trade numbers that are owed a call to a channel, except those
// that are busy: first the queries at a deadline, then the longest overdue.
func (s *Store) DueCalls(ctx context.Context, channel string, slots ident.SlotSet, busy []string, now time.Time, limit int) ([]string, error) {
	return s.collectIDs(ctx, `
		select out_trade_no from (values (true), (false)) tier (urgent), lateral (
			select out_trade_no, call_due_at from attempts
			where channel = $1 and call_urgent = urgent and call_due_at <= $2 and get_bit($3::bytea, slot) = 1
				and out_trade_no <> all(coalesce($4::text[], '{}'))
			order by call_due_at limit $5) due
		order by urgent desc, call_due_at limit $5`, channel, now, slots[:], busy, limit)
}

// StrayCheckouts gives the orders that still disagree with their payments after
// the nudge has had its time, and forgets those that agree. Its cost follows recent
// changes: a row is queued with each that leaves a pair apart, and goes only when the pair is seen to agree.
func (s *Store) StrayCheckouts(ctx context.Context, slots ident.SlotSet, after time.Duration, limit int) ([]string, error) {
	return s.collectIDs(ctx, `
		with waiting as materialized (
			select ctid as row_id, order_id, queued_at, coalesce((
				select not o.awaits_void and o.payment_version >= (select summary_version from payments where id = o.payment_id)
				from orders o where o.id = order_id), false) as agreed
			from checkouts where queued_at < now() - $1::interval and get_bit($2::bytea, slot) = 1
		), forgotten as (
			delete from checkouts where ctid = any(array(select row_id from waiting where agreed)))
		select order_id from waiting where not agreed group by order_id order by min(queued_at) limit $3`, after, slots[:], limit)
}
