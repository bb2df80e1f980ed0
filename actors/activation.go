package actors

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/tiffin/tiffin/domain/fault"
	"github.com/tiffin/tiffin/messages"
	"github.com/tiffin/tiffin/persistence"
)

// Command is what the loop needs to know of a command.
type Command interface {
	Creates() bool
	ReadMode() messages.ReadMode
}

// Storage holds the snapshots of one kind of entity, as persistence.Snapshots does.
type Storage[State any] interface {
	Load(ctx context.Context, id string) (persistence.Snapshot[State], error)
	Revision(ctx context.Context, id string) (int, error)
	Commit(ctx context.Context, change *persistence.Change) error
}

// Request is a command on its way to an actor. Sent twice, it takes effect once.
type Request[C Command] struct {
	ID      string `json:"id"`
	Command C      `json:"command"`
	// Reload makes the actor distrust its memory.
	Reload bool `json:"reload,omitzero"`
}

// Reply is an actor's answer.
type Reply[State any] struct {
	Result[State]
	Refusal *fault.Error `json:"refusal,omitzero"`
	// FromMemory means that nothing was written or read, so the answer holds only
	// if Revision is still the stored one.
	FromMemory bool `json:"fromMemory,omitzero"`
	Revision   int  `json:"revision"`
}

// Result is the committed state after a command. Nobody may change it.
type Result[State any] struct {
	State *State `json:"state,omitzero"`
	// Changed is false if the command had nothing to do, as a repeat has not.
	Changed bool `json:"changed,omitzero"`
}

// Behaviour is what all actors of one kind share.
type Behaviour[State any, C Command] struct {
	Storage Storage[State]
	Recents Recents
	Decide  func(context.Context, persistence.Snapshot[State], Request[C]) (Decision[State], error)
	// Pause waits before storage that failed is tried again.
	Pause func(context.Context)
	Log   *slog.Logger
}

// Activation is one entity in one node's memory. Two activations of one id can
// exist for a while, and only cost each other a reload.
type Activation[State any, C Command] struct {
	behaviour *Behaviour[State, C]
	id        string
	// memory has no State until it is loaded, or once it is in doubt.
	memory persistence.Snapshot[State]
}

// Activate makes an activation, which loads on its first command.
func (b *Behaviour[State, C]) Activate(id string) *Activation[State, C] {
	return &Activation[State, C]{behaviour: b, id: id}
}

// Handle is the one loop: load, decide, commit, reply. It starts again whenever
// its memory proves old or a commit's outcome is lost, for as long as ctx allows.
func (a *Activation[State, C]) Handle(ctx context.Context, request Request[C]) Reply[State] {
	for {
		reply, err := a.try(ctx, request)
		if refusal, refused := errors.AsType[*fault.Error](err); refused || err == nil {
			reply.Refusal = refusal
			return reply
		}
		a.remember(persistence.Snapshot[State]{})
		request.Reload = true
		switch {
		case errors.Is(err, persistence.ErrUnreadable):
			a.behaviour.Log.ErrorContext(ctx, "a snapshot cannot be read", "id", a.id, "error", err)
			return Reply[State]{Refusal: fault.New(fault.Internal, "what is stored under this id cannot be read")}
		case ctx.Err() != nil:
			return Reply[State]{Refusal: outcomeUnknown()}
		case !errors.Is(err, persistence.ErrStale):
			a.behaviour.Pause(ctx)
		}
	}
}

func (a *Activation[State, C]) try(ctx context.Context, request Request[C]) (Reply[State], error) {
	known, loaded, err := a.recall(ctx, request)
	if err != nil {
		return Reply[State]{}, err
	}
	if slices.Contains(known.Commands, request.ID) {
		return Reply[State]{Result: Result[State]{State: known.State, Changed: true}, Revision: known.Revision}, nil
	}

	decision, err := a.behaviour.Decide(ctx, known, request)
	if err == nil && decision.Change != nil {
		if err = a.behaviour.Storage.Commit(ctx, decision.Change); err == nil {
			a.remember(decision.Next)
			return Reply[State]{Result: Result[State]{State: a.memory.State, Changed: true}, Revision: a.memory.Revision}, nil
		}
	}
	reply := Reply[State]{FromMemory: !loaded, Revision: known.Revision}
	if err == nil {
		reply.State = known.State
	}
	return reply, err
}

// recall gives the snapshot to decide on. A create guesses that there is none:
// if it is wrong its commit loses, and it loads.
func (a *Activation[State, C]) recall(ctx context.Context, request Request[C]) (known persistence.Snapshot[State], loaded bool, err error) {
	if a.memory.State == nil && !request.Reload {
		if revision, document := a.behaviour.Recents.Get(a.id); revision > 0 {
			if a.memory, err = persistence.Decode[State](revision, document); err != nil {
				return known, false, err
			}
		}
	}
	switch {
	case request.Reload:
	case a.memory.State != nil:
		return a.memory, false, nil
	case request.Command.Creates():
		return persistence.Blank[State](), false, nil
	}
	if known, err = a.behaviour.Storage.Load(ctx, a.id); err == nil {
		a.remember(known)
	}
	return known, true, err
}

func (a *Activation[State, C]) remember(stored persistence.Snapshot[State]) {
	a.memory = stored
	a.behaviour.Recents.Put(a.id, stored.Revision, stored.Document)
}

func outcomeUnknown() *fault.Error {
	return fault.New(fault.Unavailable, "the outcome is unknown; it is safe to retry the same request").RetryAfter(time.Second)
}
