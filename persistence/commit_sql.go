package persistence

import (
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/tiffin/tiffin/domain/cases"
	"github.com/tiffin/tiffin/domain/ident"
	"github.com/tiffin/tiffin/messages"
)

// commitStatement writes changes to orders and payments, and returns the ids that won.
//
// Its first steps write each snapshot whose revision is still the stored one, and "won"
// lists those. Every later step writes only for them. "(x in (…)) is true" makes that
// test a hash lookup, where a join might be planned as a nested loop.
func commitStatement(batch int64, changes []*Change) *statement {
	const usualSteps = 8
	s := &statement{steps: make([]step, 0, usualSteps)}
	s.writeSnapshots(changes)
	s.writeAttempts(gather(changes, func(c *Change) []AttemptRow { return c.Attempts }))
	s.writeRefunds(gather(changes, func(c *Change) []RefundRow { return c.Refunds }))
	s.writeEvents(batch, gather(changes, func(c *Change) []messages.Event { return c.Events }))
	s.openCases(gather(changes, func(c *Change) []cases.Concern { return c.Raised }))
	s.resolveCases(gather(changes, func(c *Change) []cases.Concern { return c.Resolved }))
	s.queueCheckouts(only(changes, func(c *Change) bool { return c.Checkout != "" }), followers(changes))
	s.claimKeys(only(changes, func(c *Change) bool { return c.KeyID != "" }))
	return s
}

type timestamp = pgtype.Timestamptz

func changeID(c *Change) string { return c.ID }

func (s *statement) writeAttempts(rows []*AttemptRow) {
	if len(rows) == 0 {
		return
	}
	s.add("attempts_written", `
		insert into attempts (out_trade_no, payment_id, slot, channel, account, store_ref, created_at, status, trade_no,
			received_fen, paid_at, refunds_fen, call_due_at, call_urgent)
		select * from (
			select unnest(?::text[]), unnest(?::text[]) as payment_id, unnest(?::smallint[]), unnest(?::text[]), unnest(?::text[]),
				unnest(?::text[]), unnest(?::timestamptz[]), unnest(?::text[]), nullif(unnest(?::text[]), ''),
				unnest(?::bigint[]), unnest(?::timestamptz[]), unnest(?::bigint[]), unnest(?::timestamptz[]), unnest(?::boolean[])
		) a where (payment_id in (select id from won)) is true
		on conflict (out_trade_no) do update set
			status = excluded.status, trade_no = excluded.trade_no, received_fen = excluded.received_fen,
			paid_at = excluded.paid_at, refunds_fen = excluded.refunds_fen,
			call_due_at = excluded.call_due_at, call_urgent = excluded.call_urgent`,
		column(rows, func(a *AttemptRow) string { return a.OutTradeNo }),
		column(rows, func(a *AttemptRow) string { return a.PaymentID }),
		column(rows, func(a *AttemptRow) int { return ident.Slot(a.PaymentID) }),
		column(rows, func(a *AttemptRow) string { return a.Account.Channel }),
		column(rows, func(a *AttemptRow) string { return a.Account.Name }),
		column(rows, func(a *AttemptRow) string { return a.StoreRef }),
		column(rows, func(a *AttemptRow) timestamp { return orNull(a.CreatedAt) }),
		column(rows, func(a *AttemptRow) string { return string(a.Status) }),
		column(rows, func(a *AttemptRow) string { return a.TradeNo }),
		column(rows, func(a *AttemptRow) int64 { return int64(a.Received) }),
		column(rows, func(a *AttemptRow) timestamp { return orNull(a.PaidAt) }),
		column(rows, func(a *AttemptRow) int64 { return int64(a.Refunds) }),
		column(rows, func(a *AttemptRow) timestamp { return orNull(a.CallDueAt) }),
		column(rows, func(a *AttemptRow) bool { return a.CallUrgent }),
	)
}

func (s *statement) writeRefunds(rows []*RefundRow) {
	if len(rows) == 0 {
		return
	}
	s.add("refunds_written", `
		insert into refunds (out_trade_no, number, payment_id, channel, account, store_ref, amount_fen, cause, status,
			short_balance, created_at, finished_at)
		select * from (
			select unnest(?::text[]), unnest(?::text[]), unnest(?::text[]) as payment_id, unnest(?::text[]), unnest(?::text[]),
				unnest(?::text[]), unnest(?::bigint[]), unnest(?::text[]), unnest(?::text[]),
				unnest(?::boolean[]), unnest(?::timestamptz[]), unnest(?::timestamptz[])
		) r where (payment_id in (select id from won)) is true
		on conflict (out_trade_no, number, outside) do update set
			amount_fen = excluded.amount_fen, status = excluded.status,
			short_balance = excluded.short_balance, finished_at = excluded.finished_at`,
		column(rows, func(r *RefundRow) string { return r.OutTradeNo }),
		column(rows, func(r *RefundRow) string { return r.Number }),
		column(rows, func(r *RefundRow) string { return r.PaymentID }),
		column(rows, func(r *RefundRow) string { return r.Account.Channel }),
		column(rows, func(r *RefundRow) string { return r.Account.Name }),
		column(rows, func(r *RefundRow) string { return r.StoreRef }),
		column(rows, func(r *RefundRow) int64 { return int64(r.Amount) }),
		column(rows, func(r *RefundRow) string { return string(r.Cause) }),
		column(rows, func(r *RefundRow) string { return string(r.Status) }),
		column(rows, func(r *RefundRow) bool { return r.ShortBalance }),
		column(rows, func(r *RefundRow) timestamp { return orNull(r.CreatedAt) }),
		column(rows, func(r *RefundRow) timestamp { return orNull(r.FinishedAt) }),
	)
}

// writeEvents also owes the events to JetStream, as one outbox row, and to each webhook that wants them.
func (s *statement) writeEvents(batch int64, rows []*messages.Event) {
	if len(rows) == 0 {
		return
	}
	s.add("events_written", `
		insert into events (batch, born_at, entity_id, revision, type, subject, service, actor, detail, body)
		select ?::bigint, * from (
			select unnest(?::timestamptz[]), unnest(?::text[]) as entity_id, unnest(?::int[]), unnest(?::text[]), nullif(unnest(?::text[]), ''),
				nullif(unnest(?::text[]), ''), nullif(unnest(?::text[]), ''), nullif(unnest(?::text[]), ''), unnest(?::text[])
		) e where (entity_id in (select id from won)) is true
		returning born_at, entity_id, revision, type, subject, service`,
		batch,
		column(rows, func(e *messages.Event) timestamp { return orNull(e.BornAt) }),
		column(rows, func(e *messages.Event) string { return e.EntityID }),
		column(rows, func(e *messages.Event) int { return e.Revision }),
		column(rows, func(e *messages.Event) string { return e.Type }),
		column(rows, func(e *messages.Event) string { return e.Subject }),
		column(rows, func(e *messages.Event) string { return e.Service }),
		column(rows, func(e *messages.Event) string { return e.By }),
		column(rows, func(e *messages.Event) string { return e.Detail }),
		column(rows, func(e *messages.Event) []byte { return e.Body }),
	)
	s.add("owed_to_stream", `
		insert into outbox (batch) select ? where exists (select from events_written where subject is not null)`, batch)
	s.add("owed_to_webhooks", `
		insert into webhook_deliveries (endpoint_id, born_at, entity_id, revision)
		select w.id, e.born_at, e.entity_id, e.revision from webhook_endpoints w join events_written e
			on e.subject is not null and (w.service is null or w.service = e.service) and (w.types = '{}' or e.type = any(w.types))
		where exists (select from webhook_endpoints)`)
}

func (s *statement) openCases(rows []*cases.Concern) {
	if len(rows) == 0 {
		return
	}
	s.add("cases_opened", `
		insert into cases (cause, subject, payment_id, detail)
		select * from unnest(?::text[], ?::text[], ?::text[], ?::text[]) c (cause, subject, payment_id, detail)
		where (payment_id in (select id from won)) is true
		on conflict do nothing`,
		column(rows, func(c *cases.Concern) string { return string(c.Cause) }),
		column(rows, func(c *cases.Concern) string { return c.Subject }),
		column(rows, func(c *cases.Concern) string { return c.PaymentID }),
		column(rows, func(c *cases.Concern) string { return c.Detail }),
	)
}

func (s *statement) resolveCases(rows []*cases.Concern) {
	if len(rows) == 0 {
		return
	}
	s.add("cases_resolved", `
		update cases set status = 'RESOLVED', closed_at = now()
		from unnest(?::text[], ?::text[]) gone (cause, subject)
		where status = 'OPEN' and cases.cause = gone.cause and cases.subject = gone.subject
			and (payment_id in (select id from won)) is true`,
		column(rows, func(c *cases.Concern) string { return string(c.Cause) }),
		column(rows, func(c *cases.Concern) string { return c.Subject }),
	)
}

// queueCheckouts leaves out a payment whose order has taken its summary in this statement.
func (s *statement) queueCheckouts(rows []*Change, followerOf map[*messages.Forecast]string) {
	if len(rows) == 0 {
		return
	}
	s.add("checkouts_queued", `
		insert into checkouts (order_id, slot)
		select order_id, slot from unnest(?::text[], ?::text[], ?::smallint[], ?::text[]) c (id, order_id, slot, follower)
		where (id in (select id from won)) is true and (follower in (select id from won)) is false`,
		column(rows, changeID),
		column(rows, func(c *Change) string { return c.Checkout }),
		column(rows, func(c *Change) int { return ident.Slot(c.Checkout) }),
		column(rows, func(c *Change) string { return followerOf[c.Forecast] }),
	)
}

// claimKeys breaks a constraint if a key already serves another payment.
func (s *statement) claimKeys(rows []*Change) {
	if len(rows) == 0 {
		return
	}
	s.add("keys_claimed", `
		insert into idempotency_keys (id, payment_id)
		select key_id, payment_id from unnest(?::text[], ?::text[], ?::text[]) k (id, key_id, payment_id)
		where (id in (select id from won)) is true
		on conflict (id) do update set payment_id = null where idempotency_keys.payment_id <> excluded.payment_id`,
		column(rows, changeID),
		column(rows, func(c *Change) string { return c.KeyID }),
		column(rows, func(c *Change) string { return c.KeyPayment }),
	)
}
