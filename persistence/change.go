package persistence

import (
	"slices"
	"strings"
	"time"

	"github.com/tiffin/tiffin/domain/cases"
	"github.com/tiffin/tiffin/domain/money"
	"github.com/tiffin/tiffin/domain/order"
	"github.com/tiffin/tiffin/domain/payment"
	"github.com/tiffin/tiffin/messages"
)

// Change is all that one command writes. It counts only if the stored revision is still From.
type Change struct {
	ID       string
	From, To int
	Document []byte
	Events   []messages.Event
	// One of Order and Payment is the new state.
	Order   *order.Order
	Payment *payment.Payment
	// DrewTicket means that the order's ticket is new in this change.
	DrewTicket bool

	// Attempts and Refunds hold the rows that differ.
	Attempts []AttemptRow
	Refunds  []RefundRow
	// Raised and Resolved are the cases to open and to close.
	Raised, Resolved []cases.Concern
	// Checkout is an order that now has something to tell, or to learn from, its payment.
	Checkout string
	// Forecast is what a payment's change has to tell that order. An order's change
	// that was decided on one has it as its Premise, and counts only if it comes true.
	Forecast, Premise *messages.Forecast
	// KeyID is an idempotency key that now belongs to the payment KeyPayment.
	KeyID, KeyPayment string
}

// AttemptRow is what is searched or constrained of an attempt.
type AttemptRow struct {
	OutTradeNo, PaymentID, StoreRef, TradeNo string
	Account                                  payment.Account
	Status                                   payment.AttemptStatus
	Received, Refunds                        money.Amount
	CreatedAt, PaidAt, CallDueAt             time.Time
	CallUrgent                               bool
}

// RefundRow is what is searched or constrained of a refund, ours or made outside.
type RefundRow struct {
	OutTradeNo, Number, PaymentID, StoreRef string
	Account                                 payment.Account
	Amount                                  money.Amount
	Cause                                   payment.Cause
	Status                                  payment.RefundStatus
	ShortBalance                            bool
	CreatedAt, FinishedAt                   time.Time
}

// outsideCause marks the row of a refund that Tiffin did not make.
const outsideCause payment.Cause = "OUTSIDE"

// OrderChange describes the step from one snapshot of an order to the next.
func OrderChange(before, after Snapshot[order.Order], events []messages.Event, command messages.OrderCommand) (*Change, error) {
	was, o := before.State, after.State
	document, err := after.encode()
	change := &Change{
		ID: o.ID, From: before.Revision, To: after.Revision, Document: document, Events: events, Order: o,
		Premise: command.Foretell, DrewTicket: o.Ticket != was.Ticket, KeyID: command.KeyID(), KeyPayment: o.PaymentID,
	}
	if o.AwaitsVoid() && !was.AwaitsVoid() || !o.ChasedAt.Equal(was.ChasedAt) {
		change.Checkout = o.ID
	}
	return change, err
}

// PaymentChange describes the step from one snapshot of a payment to the next.
func PaymentChange(before, after Snapshot[payment.Payment], events []messages.Event, command messages.PaymentCommand) (*Change, error) {
	was, p := before.State, after.State
	document, err := after.encode()
	hadConcerns, concerns := was.Concerns(), p.Concerns()
	change := &Change{
		ID: p.ID, From: before.Revision, To: after.Revision, Document: document, Events: events, Payment: p,
		Attempts: without(AttemptRows(p), AttemptRows(was)),
		Refunds:  without(RefundRows(p), RefundRows(was)),
		Raised:   newConcerns(concerns, hadConcerns),
		Resolved: newConcerns(hadConcerns, concerns),
		KeyID:    command.KeyID(), KeyPayment: p.ID,
	}
	if p.Summary.Version != was.Summary.Version {
		change.Checkout = messages.OrderOf(p)
	}
	if change.Checkout != "" && change.From > 0 {
		change.Forecast = &messages.Forecast{PaymentID: p.ID, Summary: p.Summary}
	}
	return change, err
}

// AttemptRows gives the rows that a payment's attempts should have.
func AttemptRows(p *payment.Payment) []AttemptRow {
	rows := make([]AttemptRow, len(p.Attempts))
	for i := range p.Attempts {
		a := &p.Attempts[i]
		call, _ := p.NextCall(a)
		rows[i] = AttemptRow{
			OutTradeNo: a.OutTradeNo, PaymentID: p.ID, StoreRef: p.StoreRef, TradeNo: a.TradeNo, Account: p.Account(a),
			Status: a.Status, Received: a.Received, Refunds: p.Books(a).Ours(),
			CreatedAt: a.CreatedAt, PaidAt: a.PaidAt, CallDueAt: call.At, CallUrgent: call.Urgent,
		}
	}
	return rows
}

// RefundRows gives the rows that a payment's refunds should have. Those that
// SUCCEEDED add up to what the channel has refunded.
func RefundRows(p *payment.Payment) (rows []RefundRow) {
	add := func(a *payment.Attempt, row RefundRow) {
		row.OutTradeNo, row.PaymentID, row.StoreRef, row.Account = a.OutTradeNo, p.ID, p.StoreRef, p.Account(a)
		rows = append(rows, row)
	}
	addOutside := func(a *payment.Attempt, number string, amount money.Amount, at time.Time) {
		add(a, RefundRow{Number: number, Amount: amount, Cause: outsideCause, Status: payment.RefundDone, CreatedAt: at, FinishedAt: at})
	}
	for _, r := range p.Refunds {
		add(p.Attempt(r.Attempt), RefundRow{
			Number: r.ID, Amount: r.Amount, Cause: r.Cause, Status: r.Status, ShortBalance: r.ShortBalance,
			CreatedAt: r.CreatedAt, FinishedAt: r.FinishedAt,
		})
	}
	for i := range p.Attempts {
		a := &p.Attempts[i]
		for _, outside := range a.Outside {
			addOutside(a, outside.Number, outside.Amount, outside.SeenAt)
		}
		if !a.EmptiedAt.IsZero() {
			addOutside(a, "", p.Books(a).Unnamed, a.EmptiedAt)
		}
	}
	return rows
}

// SearchablePhone keeps a phone number's last eleven digits, so that it is found
// with or without spaces and a country code.
func SearchablePhone(phone string) string {
	digits := strings.Map(func(r rune) rune {
		if r < '0' || r > '9' {
			return -1
		}
		return r
	}, phone)
	return digits[max(0, len(digits)-11):]
}

func without[Row comparable](rows, old []Row) []Row {
	return slices.DeleteFunc(rows, func(row Row) bool { return slices.Contains(old, row) })
}

func newConcerns(concerns, old []cases.Concern) []cases.Concern {
	return slices.DeleteFunc(slices.Clone(concerns), func(c cases.Concern) bool {
		return slices.ContainsFunc(old, func(o cases.Concern) bool { return o.Cause == c.Cause && o.Subject == c.Subject })
	})
}
