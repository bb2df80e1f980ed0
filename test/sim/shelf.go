package sim

import (
	"context"
	"errors"
	"time"

	"github.com/tiffin/tiffin/persistence"
	"github.com/tiffin/tiffin/persistence/audit"
)

var errConnection = errors.New("the connection to the database broke")

// shelf is actors.Storage for one kind of entity, as faulty as a database across a network.
type shelf[State any] struct {
	*world
	rows map[string]*row[State]
	// ids is in the order of creation, so that no run depends on the order of a map.
	ids []string
	// admit refuses a change that breaks a constraint, and written does all that follows from one.
	admit   func(*persistence.Change) error
	written func(*row[State], *persistence.Change)
}

type row[State any] struct {
	// Snapshot is for the checks. Actors get only what document holds.
	persistence.Snapshot[State]
	document []byte
	history  audit.History
	bornAt   time.Time
	due      *duty
}

// state gives what is stored, or nil.
func (s *shelf[State]) state(id string) *State {
	if stored := s.rows[id]; stored != nil {
		return stored.State
	}
	return nil
}

func (s *shelf[State]) read(id string) (stored row[State], err error) {
	s.travel(id)
	if found := s.rows[id]; found != nil {
		stored = *found
	}
	if s.strikes(0.5, "read failed", id) {
		return row[State]{}, errConnection
	}
	s.travel(id)
	return stored, nil
}

func (s *shelf[State]) Load(_ context.Context, id string) (persistence.Snapshot[State], error) {
	stored, err := s.read(id)
	if stored.Revision == 0 {
		return persistence.Blank[State](), err
	}
	snapshot, err := persistence.Decode[State](stored.Revision, stored.document)
	s.require(err == nil, "%s cannot be loaded: %v", id, err)
	return snapshot, nil
}

func (s *shelf[State]) Revision(_ context.Context, id string) (int, error) {
	stored, err := s.read(id)
	return stored.Revision, err
}

func (s *shelf[State]) Commit(_ context.Context, change *persistence.Change) error {
	s.mayCrash("crash before a commit", change.ID)
	if change.Forecast != nil && s.chance(0.5) { // Or else the forecast is lost.
		s.spawn(s.within(5*time.Millisecond), func() { s.foretell(change) })
	}
	s.travel(change.ID)
	switch {
	case s.strikes(0.5, "commit lost", change.ID):
		return errConnection
	case s.strikes(0.5, "commit lands late", change.ID):
		s.spawn(s.within(300*time.Millisecond), func() { _ = s.write(change) })
		return errConnection
	}
	err := s.write(change)
	s.mayCrash("crash after a commit", change.ID)
	s.travel(change.ID)
	if s.strikes(0.5, "commit's reply lost", change.ID) {
		return errConnection
	}
	return err
}

func (w *world) foretell(change *persistence.Change) {
	unwinds[crash](func() { w.engine.Foretell(context.Background(), change.Checkout, change.Forecast) })
}

func (s *shelf[State]) write(change *persistence.Change) error {
	if change.AwaitedPayment() != "" {
		s.note("groundless commit refused", change.ID)
		return persistence.ErrGroundless
	}
	stored := s.rows[change.ID]
	if stored == nil && change.From > 0 || stored != nil && stored.Revision != change.From {
		s.note("stale commit refused", change.ID)
		return persistence.ErrStale
	}
	if err := s.admit(change); err != nil {
		return err
	}
	if stored == nil {
		stored = &row[State]{history: audit.History{Whole: true}}
		s.rows[change.ID], s.ids = stored, append(s.ids, change.ID)
	}
	s.note("commit", change.ID)
	if change.NoteStored(); change.Premise != nil {
		s.note("commit on a forecast", change.ID)
	}
	stored.Revision, stored.document = change.To, change.Document
	for _, event := range change.Events {
		s.require(event.Revision > stored.history.LastRevision, "I7: event %s is stored twice", event.ID())
		s.require(stored.bornAt.IsZero() || stored.bornAt.Equal(event.BornAt), "event %s is missing from its timeline", event.ID())
		stored.bornAt = event.BornAt
		stored.history.Types, stored.history.LastRevision = append(stored.history.Types, event.Type), event.Revision
		s.note(event.Type, change.ID)
	}
	s.written(stored, change)
	return nil
}
