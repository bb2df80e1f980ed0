package payment

import (
	"fmt"
	"reflect"
	"time"

	"github.com/tiffin/tiffin/domain/money"
	"github.com/tiffin/tiffin/domain/settlement"
)

// Books is where one attempt's money is.
type Books struct {
	Received money.Amount
	// Open, Failed, Confirmed and Settled are our refunds, by status.
	Open, Failed, Confirmed, Settled money.Amount
	// Outside is what was refunded outside Tiffin and no settled refund stands for.
	Outside money.Amount
	// AtChannel is all that the channel has refunded, whoever asked. Unnamed is the
	// part of it that is known only from the trade having been emptied.
	AtChannel, Unnamed money.Amount
}

// Ours is the sum of our refunds, which never exceeds Received.
func (b Books) Ours() money.Amount { return b.Open + b.Failed + b.Confirmed + b.Settled }

// Returned is what the payer has got back.
func (b Books) Returned() money.Amount { return min(b.Received, b.Confirmed+b.Settled+b.Outside) }

// Remaining is what can still be refunded.
func (b Books) Remaining() money.Amount { return max(0, b.unreserved()) }

func (b Books) unreserved() money.Amount { return b.Received - b.Ours() - b.Outside }

// Books adds up an attempt's money.
func (p *Payment) Books(a *Attempt) Books {
	books := Books{Received: a.Received}
	for r := range p.refundsOf(a) {
		switch r.Status {
		case RefundOpen:
			books.Open += r.Amount
		case RefundRefused:
			books.Failed += r.Amount
		case RefundDone:
			books.Confirmed += r.Amount
		case RefundSettled:
			books.Settled += r.Amount
		case RefundReplaced:
		}
	}
	books.AtChannel = books.Confirmed
	for _, outside := range a.Outside {
		books.AtChannel += outside.Amount
		books.Outside += max(0, outside.Amount-p.settledAs(a, outside.Number))
	}
	if !a.EmptiedAt.IsZero() {
		books.Unnamed = max(0, a.Received-books.AtChannel)
		books.AtChannel, books.Outside = a.Received, max(0, a.Received-books.Confirmed-books.Settled)
	}
	return books
}

// settledAs is how much of a channel's refund our settled refunds stand for, so that it counts once.
func (p *Payment) settledAs(a *Attempt, number string) (amount money.Amount) {
	for r := range p.refundsOf(a) {
		if r.Status == RefundSettled && (r.SettledAs == number || r.ID == number) {
			amount += r.Amount
		}
	}
	return amount
}

// balance makes an attempt's refunds fit its money, and returns all that is not kept.
func (p *Payment) balance(a *Attempt, at Moment) {
	if books := p.Books(a); a.ChannelClosed && a.EmptiedAt.IsZero() && books.Open == 0 && books.AtChannel < a.Received {
		a.EmptiedAt = at.Now
		p.record(Event{What: RefundMadeOutside, OutTradeNo: a.OutTradeNo, Amount: a.Received - books.AtChannel, Detail: "the trade was closed"})
	}
	for i := range p.Refunds {
		r, books := &p.Refunds[i], p.Books(a)
		if r.Attempt == a.Number && r.Status == RefundRefused && books.unreserved() < 0 {
			p.shrink(r, r.Amount+books.unreserved(), at)
		}
	}

	remaining := p.Books(a).Remaining()
	switch {
	case remaining == 0:
	case a.Number != p.Kept:
		p.openRefund(fmt.Sprint(a.Number, remaining), Refund{Attempt: a.Number, Amount: remaining, Cause: Surplus, Reason: "Paid late or twice"}, at)
	case p.Voided:
		p.openRefund(fmt.Sprint(a.Number, remaining), Refund{Attempt: a.Number, Amount: remaining, Cause: Voiding, Reason: "Cancelled"}, at)
	default:
		p.restore(a, at)
	}
}

// restore gives back what shrink cut from people's refunds, once the refund made
// outside that caused the cut turns out to have settled another. A person decides on it.
func (p *Payment) restore(a *Attempt, at Moment) {
	books := p.Books(a)
	owed, cut := -books.Outside, Refund{}
	for r := range p.refundsOf(a) {
		if r.Restores != "" {
			owed -= r.Amount
		}
		if r.Status == RefundReplaced {
			lost := r.Amount
			if next := p.Refund(r.ReplacedBy); next != nil {
				lost -= next.Amount
			}
			if lost > 0 {
				owed, cut = owed+lost, *r
			}
		}
	}
	if owed > 0 {
		cut.Amount, cut.Parts = min(owed, books.Remaining()), nil
		next := p.openRefund(fmt.Sprint("restores ", cut.ID, cut.Amount), cut, at)
		next.Restores, next.Refusal = cut.ID, cut.Refusal
		p.finish(next, RefundRefused, RefundHasFailed, next.Refusal, at)
	}
}

// shrink replaces a failed refund that refunds made outside have left no room for.
// If a person had asked for it, a person decides whether the rest is still owed.
func (p *Payment) shrink(r *Refund, room money.Amount, at Moment) {
	refusal := r.Refusal
	if next := p.replace(r, room, "it no longer fits beside a refund made outside", at); next != nil && next.Cause == Requested && !p.Voided {
		next.Refusal = refusal
		p.finish(next, RefundRefused, RefundHasFailed, refusal, at)
	}
}

// replace ends a refund, and gives its successor under a new number if amount is still owed.
func (p *Payment) replace(r *Refund, amount money.Amount, why string, at Moment) *Refund {
	p.finish(r, RefundReplaced, RefundWasReplaced, why, at)
	a, origin := p.Attempt(r.Attempt), fmt.Sprint(r.ID, amount)
	if amount <= 0 || p.madeAndLost(origin, a) {
		return nil
	}
	purpose := *r
	purpose.Amount = amount
	next := p.openRefund(origin, purpose, at)
	p.Refund(purpose.ID).ReplacedBy = next.ID
	return next
}

// summarise brings the summary up to date, and moves its version if it changed.
func (p *Payment) summarise() {
	summary := settlement.Summary{Version: p.Summary.Version, Closed: p.Status == Closed, Voided: p.Voided, RefundedUnits: p.refundedUnits()}
	principal := p.Attempt(p.Kept)
	if principal != nil {
		summary.Kept, summary.PaidAt = principal.Received, principal.PaidAt
	}
	var firstPaid time.Time
	for i := range p.Attempts {
		if a := &p.Attempts[i]; a.Status == Received {
			summary.Held += a.Received - p.Books(a).Returned()
			if p.Kept == 0 && (principal == nil || a.PaidAt.Before(firstPaid)) {
				principal, firstPaid = a, a.PaidAt
			}
		}
	}
	if principal != nil {
		books := p.Books(principal)
		summary.Refunded, summary.RefundStatus = books.Returned(), books.status()
	}
	if !reflect.DeepEqual(summary, p.Summary) {
		summary.Version++
		p.Summary = summary
	}
}

// status is empty where nothing has been refunded.
func (b Books) status() settlement.RefundStatus {
	switch {
	case b.Failed > 0:
		return settlement.RefundFailed
	case b.Open > 0:
		return settlement.RefundPending
	case b.Returned() > 0:
		return settlement.RefundSucceeded
	}
	return ""
}
