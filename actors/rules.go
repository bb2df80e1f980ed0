// Package actors owns the running of the rules. Each order and payment is a
// virtual actor that loads, decides, commits and replies; the Engine strings
// their commands into what callers ask for; and workers bring them the time, the
// channels' answers and each other's news.
//
// No actor waits on another actor or on a channel.
package actors

import (
	"context"
	"reflect"
	"slices"
	"time"

	"github.com/tiffin/tiffin/domain/order"
	"github.com/tiffin/tiffin/domain/payment"
	"github.com/tiffin/tiffin/messages"
	"github.com/tiffin/tiffin/persistence"
)

// rememberedCommands is how many command ids a snapshot keeps.
const rememberedCommands = 8

// Rules turns a snapshot and a command into the change to commit.
type Rules struct {
	Now    func() time.Time
	Timing payment.Timing
	// NextTicket gives a number that no other order has in the shop's business day.
	NextTicket func(ctx context.Context, shopID string, at time.Time) (order.Ticket, error)
}

// Decision is the next snapshot and how to store it. Change is nil if nothing changed.
type Decision[State any] struct {
	Next   persistence.Snapshot[State]
	Change *persistence.Change
}

// DecideOrder applies a command to an order.
func (r Rules) DecideOrder(ctx context.Context, before persistence.Snapshot[order.Order], request Request[messages.OrderCommand]) (Decision[order.Order], error) {
	unchanged, now, command := Decision[order.Order]{Next: before}, r.now(), request.Command
	if command.Read != "" {
		return unchanged, command.Apply(before.State, now)
	}
	o := before.State.Clone()
	if err := command.Apply(o, now); err != nil || same(before.State, o, len(o.Events())) {
		return unchanged, err
	}
	if o.NeedsTicket() {
		var err error
		if o.Ticket, err = r.NextTicket(ctx, o.ShopID, now); err != nil {
			return unchanged, err
		}
	}
	events, err := messages.OrderEvents(o, messages.Origin{After: before.Revision, By: command.By.String(), At: now})
	if err != nil {
		return unchanged, err
	}
	o.ForgetEvents()
	next := follow(before, o, len(events), request.ID)
	change, err := persistence.OrderChange(before, next, events, command)
	return decide(next, change), err
}

// DecidePayment applies a command to a payment.
func (r Rules) DecidePayment(_ context.Context, before persistence.Snapshot[payment.Payment], request Request[messages.PaymentCommand]) (Decision[payment.Payment], error) {
	unchanged, now, command := Decision[payment.Payment]{Next: before}, r.now(), request.Command
	at := payment.Moment{Now: now, Timing: r.Timing}
	if command.Read != "" {
		return unchanged, command.Apply(before.State, at)
	}
	p := before.State.Clone()
	if err := command.Apply(p, at); err != nil || same(before.State, p, len(p.Events())) {
		return unchanged, err
	}
	events, err := messages.PaymentEvents(p, messages.Origin{After: before.Revision, By: command.By.String(), At: now})
	if err != nil {
		return unchanged, err
	}
	p.ForgetEvents()
	next := follow(before, p, len(events), request.ID)
	change, err := persistence.PaymentChange(before, next, events, command)
	return decide(next, change), err
}

func decide[State any](next persistence.Snapshot[State], change *persistence.Change) Decision[State] {
	next.Document = change.Document
	return Decision[State]{Next: next, Change: change}
}

func (r Rules) now() time.Time { return stamp(r.Now()) }

// stamp gives a time that JSON and PostgreSQL both store exactly.
func stamp(t time.Time) time.Time { return t.UTC().Truncate(time.Millisecond) }

// same compares states, so that no rule has to remember to say that it changed one.
func same[State any](before, after *State, events int) bool {
	return events == 0 && reflect.DeepEqual(before, after)
}

// follow gives the next snapshot. Each event takes a revision of its own, so that
// consumers can tell old news from new.
func follow[State any](before persistence.Snapshot[State], state *State, events int, commandID string) persistence.Snapshot[State] {
	recent := before.Commands[max(0, len(before.Commands)+1-rememberedCommands):]
	return persistence.Snapshot[State]{
		Revision: before.Revision + max(1, events),
		Commands: append(slices.Clip(recent), commandID),
		State:    state,
	}
}
