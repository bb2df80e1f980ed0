package persistence

import (
	"slices"
	"strings"

	"github.com/tiffin/tiffin/domain/ident"
)

// writeSnapshots adds the steps up to "won". Every node takes them in one order, and
// does each in the order of the ids, so no two statements wait for each other.
//
// A change finds its row by ctid. That leaves PostgreSQL only one plan, however
// small the table is when it plans, where a join on the id could become a scan.
func (s *statement) writeSnapshots(changes []*Change) {
	s.createPayments(only(changes, func(c *Change) bool { return c.Payment != nil && c.From == 0 }))
	s.changePayments(only(changes, func(c *Change) bool { return c.Payment != nil && c.From > 0 }))
	s.createOrders(only(changes, func(c *Change) bool { return c.Order != nil && c.From == 0 }))
	s.changeOrders(only(changes, func(c *Change) bool { return c.Order != nil && c.From > 0 }))
	s.add("won", "table "+strings.Join(s.names(), " union all table "))
}

// The columns of an order that change, and how orderState's arrays become them.
const (
	orderColumns = `id, revision, status, kept_fen, payment_id, payment_version, awaits_void, cancel_reason,
		ticket_day, ticket, paid_at, answered_at, due_at, snapshot`
	orderValues = `unnest(?::text[]), unnest(?::int[]), unnest(?::text[]), unnest(?::bigint[]), nullif(unnest(?::text[]), ''),
		unnest(?::int[]), unnest(?::boolean[]), nullif(unnest(?::text[]), ''), nullif(unnest(?::text[]), ''), nullif(unnest(?::int[]), 0),
		unnest(?::timestamptz[]), unnest(?::timestamptz[]), unnest(?::timestamptz[]), unnest(?::text[])`
)

func orderState(rows []*Change, more ...any) []any {
	return append([]any{
		column(rows, changeID),
		column(rows, func(c *Change) int { return c.To }),
		column(rows, func(c *Change) string { return string(c.Order.Status) }),
		column(rows, func(c *Change) int64 { return int64(c.Order.Payment.Kept) }),
		column(rows, func(c *Change) string { return c.Order.PaymentID }),
		column(rows, func(c *Change) int { return c.Order.Payment.Version }),
		column(rows, func(c *Change) bool { return c.Order.AwaitsVoid() }),
		column(rows, func(c *Change) string { return string(c.Order.CancelReason) }),
		column(rows, func(c *Change) string { return c.Order.Ticket.Day }),
		column(rows, func(c *Change) int { return c.Order.Ticket.Number }),
		column(rows, func(c *Change) timestamp { return orNull(c.Order.PaidAt) }),
		column(rows, func(c *Change) timestamp { return orNull(c.Order.AnsweredAt) }),
		column(rows, func(c *Change) timestamp { return orNull(c.Order.DueAt()) }),
		column(rows, func(c *Change) []byte { return c.Document }),
	}, more...)
}

func (s *statement) createOrders(rows []*Change) {
	if len(rows) == 0 {
		return
	}
	s.add("orders_created", `
		insert into orders (`+orderColumns+`, slot, shop_id, customer_id, service, phone, created_at, total_fen)
		select `+orderValues+`, unnest(?::smallint[]), unnest(?::text[]), unnest(?::text[]),
			nullif(unnest(?::text[]), ''), nullif(unnest(?::text[]), ''), unnest(?::timestamptz[]), unnest(?::bigint[])
		on conflict (id) do nothing returning id`,
		orderState(rows,
			column(rows, func(c *Change) int { return ident.Slot(c.ID) }),
			column(rows, func(c *Change) string { return c.Order.ShopID }),
			column(rows, func(c *Change) string { return c.Order.CustomerID }),
			column(rows, func(c *Change) string { return c.Order.Service }),
			column(rows, func(c *Change) string { return SearchablePhone(c.Order.Phone()) }),
			column(rows, func(c *Change) timestamp { return orNull(c.Order.CreatedAt) }),
			column(rows, func(c *Change) int64 { return int64(c.Order.Total) }),
		)...)
}

func (s *statement) changeOrders(rows []*Change) {
	if len(rows) == 0 {
		return
	}
	const update = `
		update orders set revision = c.revision, status = c.status, kept_fen = c.kept_fen, payment_id = c.payment_id,
			payment_version = c.payment_version, awaits_void = c.awaits_void, cancel_reason = c.cancel_reason,
			ticket_day = c.ticket_day, ticket = c.ticket, paid_at = c.paid_at, answered_at = c.answered_at,
			due_at = c.due_at, snapshot = c.snapshot
		from (select ` + orderValues + `, unnest(?::int[]), unnest(?::text[])) c (` + orderColumns + `, decided_on, awaited)
		where orders.ctid = (select ctid from orders where id = c.id) and orders.revision = c.decided_on`
	args := orderState(rows, column(rows, decidedOn), column(rows, (*Change).AwaitedPayment))
	if slices.ContainsFunc(rows, func(c *Change) bool { return c.AwaitedPayment() != "" }) {
		s.add("orders_followed", update+` and (c.awaited = '' or c.awaited in (table payments_changed)) returning orders.id`, args...)
	} else {
		s.add("orders_changed", update+` returning orders.id`, args...)
	}
}

// The columns of a payment that change, and how paymentState's arrays become them.
const (
	paymentColumns = `id, revision, status, kept_attempt, summary_version, due_at, snapshot`
	paymentValues  = `unnest(?::text[]), unnest(?::int[]), unnest(?::text[]), unnest(?::int[]), unnest(?::int[]),
		unnest(?::timestamptz[]), unnest(?::text[])`
)

func paymentState(rows []*Change, more ...any) []any {
	return append([]any{
		column(rows, changeID),
		column(rows, func(c *Change) int { return c.To }),
		column(rows, func(c *Change) string { return string(c.Payment.Status) }),
		column(rows, func(c *Change) int { return c.Payment.Kept }),
		column(rows, func(c *Change) int { return c.Payment.Summary.Version }),
		column(rows, func(c *Change) timestamp { return orNull(c.Payment.DueAt) }),
		column(rows, func(c *Change) []byte { return c.Document }),
	}, more...)
}

func (s *statement) createPayments(rows []*Change) {
	if len(rows) == 0 {
		return
	}
	s.add("payments_created", `
		insert into payments (`+paymentColumns+`, slot, owner, business_ref, created_at, amount_fen)
		select `+paymentValues+`, unnest(?::smallint[]), unnest(?::text[]), unnest(?::text[]), unnest(?::timestamptz[]), unnest(?::bigint[])
		on conflict (id) do nothing returning id`,
		paymentState(rows,
			column(rows, func(c *Change) int { return ident.Slot(c.ID) }),
			column(rows, func(c *Change) string { return c.Payment.Owner }),
			column(rows, func(c *Change) string { return c.Payment.BusinessRef }),
			column(rows, func(c *Change) timestamp { return orNull(c.Payment.CreatedAt) }),
			column(rows, func(c *Change) int64 { return int64(c.Payment.Amount) }),
		)...)
}

func (s *statement) changePayments(rows []*Change) {
	if len(rows) == 0 {
		return
	}
	s.add("payments_changed", `
		update payments set revision = c.revision, status = c.status, kept_attempt = c.kept_attempt,
			summary_version = c.summary_version, due_at = c.due_at, snapshot = c.snapshot
		from (select `+paymentValues+`, unnest(?::int[])) c (`+paymentColumns+`, decided_on)
		where payments.ctid = (select ctid from payments where id = c.id) and payments.revision = c.decided_on
		returning payments.id`,
		paymentState(rows, column(rows, decidedOn))...)
}

func decidedOn(c *Change) int { return c.From }
