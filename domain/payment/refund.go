package payment

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/tiffin/tiffin/domain/fault"
	"github.com/tiffin/tiffin/domain/money"
)

// MaxRefunds bounds the refunds that people ask of one payment. It leaves room,
// within the strictest channel's 50, for those that Tiffin makes by itself.
const MaxRefunds = 45

// RefundStatus is where a refund stands.
type RefundStatus string

// The statuses of a refund.
const (
	RefundOpen RefundStatus = "PENDING"
	RefundDone RefundStatus = "SUCCEEDED"
	// RefundRefused keeps its amount reserved until a person retries or settles it.
	RefundRefused RefundStatus = "FAILED"
	RefundSettled RefundStatus = "SETTLED_OUTSIDE"
	// RefundReplaced moved no money. ReplacedBy, if anything remained, took its place.
	RefundReplaced RefundStatus = "REPLACED"
)

// Cause is why a refund was made.
type Cause string

// The causes of a refund.
const (
	// Requested is a manager's or a service's refund.
	Requested Cause = "REQUESTED"
	// Voiding returns the kept money of a voided payment.
	Voiding Cause = "VOID"
	// Surplus returns money that came late, or second.
	Surplus Cause = "SURPLUS"
)

// Refund returns money of one attempt. Its ID is its number at the channel on every try.
type Refund struct {
	ID          string       `json:"id"`
	Attempt     int          `json:"attempt"`
	Amount      money.Amount `json:"amount"`
	Parts       []Part       `json:"parts,omitempty"`
	Cause       Cause        `json:"cause"`
	Reason      string       `json:"reason,omitzero"`
	RequestedBy string       `json:"requestedBy,omitzero"`
	CreatedAt   time.Time    `json:"createdAt"`

	Status RefundStatus `json:"status"`
	// OpenedAt is when it last became PENDING.
	OpenedAt   time.Time `json:"openedAt"`
	FinishedAt time.Time `json:"finishedAt,omitzero"`
	Slow       bool      `json:"slow,omitzero"`
	ReplacedBy string    `json:"replacedBy,omitzero"`
	// Restores is the replaced refund whose cut this one makes good.
	Restores string `json:"restores,omitzero"`
	// SettledAs is the channel's refund, if any, that did the job of one settled outside.
	SettledAs string `json:"settledAs,omitzero"`

	Next Schedule `json:"next,omitzero"`
	// SendingSince is when the try whose outcome is awaited began.
	SendingSince time.Time `json:"sendingSince,omitzero"`
	// DoubtedAt is the time of the last try that was accepted or whose outcome was lost.
	DoubtedAt time.Time `json:"doubtedAt,omitzero"`
	// Refusal is the channel's reason for refusing the last try.
	Refusal      string `json:"refusal,omitzero"`
	ShortBalance bool   `json:"shortBalance,omitzero"`
	// Lapses counts the predecessors that the channel gave up on.
	Lapses int `json:"lapses,omitzero"`
}

// Part is Quantity of the Of units of something for which Worth was paid in all.
type Part struct {
	Ref      string       `json:"ref"`
	Quantity int          `json:"quantity"`
	Of       int          `json:"of"`
	Worth    money.Amount `json:"worth"`
}

// RefundRequest asks for kept money back, by amount or by parts.
type RefundRequest struct {
	Key    Key          `json:"key"`
	Amount money.Amount `json:"amount,omitzero"`
	Parts  []Part       `json:"parts,omitempty"`
	Reason string       `json:"reason"`
	By     string       `json:"by"`
}

// RequestRefund reserves an amount of the kept money. A repeated key changes nothing.
func (p *Payment) RequestRefund(request RefundRequest, at Moment) error {
	if repeat, err := p.recognise(request.Key); repeat || err != nil {
		return err
	}
	kept := p.Attempt(p.Kept)
	if kept == nil {
		return fault.New(fault.StateConflict, "a payment that is %s has no money to refund", p.Status)
	}
	origin := request.Key.ID + request.Key.Fingerprint
	if p.madeAndLost(origin, kept) {
		return fault.New(fault.StateConflict, "the channel has already made this refund")
	}
	amount, field := request.Amount, "amount"
	if len(request.Parts) > 0 {
		var err error
		if amount, err = p.priceParts(request.Parts); err != nil {
			return err
		}
		field = "lines"
	}
	switch remaining := p.Books(kept).Remaining(); {
	case amount <= 0:
		return fault.New(fault.Invalid, "a refund is of at least 0.01, not %s", amount).At(field)
	case amount > remaining:
		return fault.New(fault.RefundExceedsPaid, "only %s is left to refund", remaining).At(field)
	case len(p.Refunds) >= MaxRefunds && amount < remaining:
		return fault.New(fault.StateConflict, "after %d refunds, only all that is left (%s) can be refunded", MaxRefunds, remaining)
	}
	id := p.openRefund(origin, Refund{
		Attempt: kept.Number, Amount: amount, Parts: request.Parts, Cause: Requested, Reason: request.Reason, RequestedBy: request.By,
	}, at).ID
	p.settle(at)
	return p.remember(Request{Key: request.Key, RefundID: id})
}

// Refund finds a refund, or gives nil.
func (p *Payment) Refund(id string) *Refund {
	if i := slices.IndexFunc(p.Refunds, func(r Refund) bool { return r.ID == id }); i >= 0 {
		return &p.Refunds[i]
	}
	return nil
}

// refundedUnits counts the units of each part that refunds have taken. It is nil if there are none.
func (p *Payment) refundedUnits() (taken map[string]int) {
	for _, r := range p.Refunds {
		if r.ReplacedBy != "" {
			continue
		}
		for _, part := range r.Parts {
			if taken == nil {
				taken = map[string]int{}
			}
			taken[part.Ref] += part.Quantity
		}
	}
	return taken
}

// priceParts prices units as the next ones of their kind, so that refunding all
// of them, in however many steps, returns exactly their worth.
func (p *Payment) priceParts(parts []Part) (money.Amount, error) {
	taken := map[string]int{}
	maps.Copy(taken, p.refundedUnits())
	var amount money.Amount
	for i, part := range parts {
		before := taken[part.Ref]
		if part.Quantity < 1 || before+part.Quantity > part.Of {
			return 0, fault.New(fault.RefundExceedsPaid, "only %d of this line are left to refund", part.Of-before).At(fmt.Sprintf("lines[%d].quantity", i))
		}
		taken[part.Ref] += part.Quantity
		amount += part.Worth.Share(int64(taken[part.Ref]), int64(part.Of)) - part.Worth.Share(int64(before), int64(part.Of))
	}
	return amount, nil
}

// openRefund adds a refund for what purpose describes. origin tells what
// led to it from what leads to any other. Pointers to other refunds go stale.
func (p *Payment) openRefund(origin string, purpose Refund, at Moment) *Refund {
	p.Refunds = append(p.Refunds, Refund{
		ID: p.unusedRefundNumber(origin, p.Attempt(purpose.Attempt)), Attempt: purpose.Attempt, Amount: purpose.Amount, Parts: purpose.Parts,
		Cause: purpose.Cause, Reason: purpose.Reason, RequestedBy: purpose.RequestedBy, CreatedAt: at.Now,
	})
	r := &p.Refunds[len(p.Refunds)-1]
	p.reopen(r, "", at)
	return r
}

func (p *Payment) reopen(r *Refund, why string, at Moment) {
	r.Status, r.OpenedAt, r.Refusal, r.Lapses = RefundOpen, at.Now, "", 0
	r.Next = Schedule{Kind: SendRefund, DueAt: at.Now}
	p.recordRefund(RefundRequested, r, why)
}

func (p *Payment) finish(r *Refund, status RefundStatus, what, detail string, at Moment) {
	r.doubtSending()
	r.Status, r.Next, r.ShortBalance = status, Schedule{}, false
	if status != RefundRefused {
		r.FinishedAt = at.Now
	}
	p.recordRefund(what, r, detail)
}

func (p *Payment) refundsOf(a *Attempt) iter.Seq[*Refund] {
	return func(yield func(*Refund) bool) {
		for i := range p.Refunds {
			if p.Refunds[i].Attempt == a.Number && !yield(&p.Refunds[i]) {
				return
			}
		}
	}
}

// firstOpenRefund gives the refund whose turn it is: those of one trade go one at
// a time, and one that may have reached the channel keeps its turn.
func (p *Payment) firstOpenRefund(a *Attempt) (first *Refund) {
	for r := range p.refundsOf(a) {
		if r.Status == RefundOpen && (first == nil || r.OpenedAt.Before(first.OpenedAt)) {
			first = r
		}
	}
	return first
}
