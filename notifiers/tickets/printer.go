// Package tickets owns what a kitchen's printer prints: a ticket for each paid
// order, its reminders, its refunded dishes and its cancellation, each once however often it is told.
package tickets

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/tiffin/tiffin/domain/ident"
	"github.com/tiffin/tiffin/messages/bus"
)

// The narrowest and widest paper, in columns. An order's id fills the narrowest.
const (
	MinColumns = ident.Length
	MaxColumns = 200
)

// Config describes one printer.
type Config struct {
	Out     io.Writer
	Columns int
	Zone    *time.Location
	// Memory is the path of the file in which the printer notes what it has printed.
	Memory string
	// Since is where a printer with no memory starts.
	Since time.Time
	Now   func() time.Time
	Log   *slog.Logger
}

// Printer prints one shop's events. It takes them one at a time.
type Printer struct {
	config Config
	memory *memory
}

// Open reads the printer's memory, or starts one.
func Open(config Config) (*Printer, error) {
	m, err := openMemory(config.Memory)
	if err != nil {
		return nil, fmt.Errorf("the memory of what was printed: %w", err)
	}
	return &Printer{config: config, memory: m}, nil
}

// Since is the time before which the printer wants no event.
func (p *Printer) Since() time.Time {
	if p.memory.has(floorKey) {
		return p.memory.floor()
	}
	return p.config.Since
}

// Handle is a bus.Handler. It fails if the paper or the disk does, and is then safe to call again.
func (p *Printer) Handle(ctx context.Context, delivery bus.Delivery) error {
	var event orderEvent
	if err := json.Unmarshal(delivery.Data, &event); err != nil || !ident.Valid(event.Data.ID) {
		p.config.Log.WarnContext(ctx, "a message is not an order's event, and is skipped", "sequence", delivery.Sequence)
		return nil //nolint:nilerr // Trying it again would hold back every ticket behind it.
	}
	err := p.handle(&event)
	if err != nil {
		p.config.Log.ErrorContext(ctx, "printing failed and will be tried again", "ticket", event.Data.Ticket, "error", err)
	}
	return err
}

func (p *Printer) handle(event *orderEvent) error {
	if err := p.moveFloor(event.Time); err != nil {
		return err
	}
	// Events can come out of order, and a ticket must not follow its own cancellation.
	id, over := event.Data.ID, event.Data.ID+":over"
	if event.Data.Ticket == 0 || event.Time.Before(p.memory.floor()) || p.memory.has(over) {
		return nil
	}
	switch event.Type {
	case "order.paid":
		return p.printTicket(event)
	case "order.reminded":
		return p.printOnce(fmt.Sprintf("%s:reminded:%d", id, event.Data.Revision), reminder, event)
	case "order.items_refunded":
		return p.printOnce(fmt.Sprintf("%s:refunded:%d", id, event.Data.Revision), leaveOut, event)
	case "order.cancelling", "order.refunding", "order.cancelled":
		return p.printOnce(over, cancellation, event)
	case "order.completed":
		return p.memory.add(over, event.Time)
	default:
		return nil
	}
}

// moveFloor trusts neither the device's clock nor the event's alone, since a floor
// that is too late would silence the printer.
func (p *Printer) moveFloor(eventTime time.Time) error {
	if !p.memory.has(floorKey) {
		return p.memory.add(floorKey, earlier(eventTime, p.config.Since))
	}
	return p.memory.forget(earlier(eventTime, p.config.Now()))
}

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}

// printTicket notes that it is about to print. If it finds that note already there,
// nobody knows whether the paper came out, and the ticket is marked as a reprint.
func (p *Printer) printTicket(event *orderEvent) error {
	begun, printed := event.Data.ID+":begun", event.Data.ID+":printed"
	if p.memory.has(begun) {
		return p.printOnce(printed, repeat, event)
	}
	// A full disk must not keep an order from the kitchen.
	return errors.Join(p.memory.add(begun, event.Time), p.printOnce(printed, ticket, event))
}

func (p *Printer) printOnce(key string, heading kind, event *orderEvent) error {
	if p.memory.has(key) {
		return nil
	}
	if _, err := io.WriteString(p.config.Out, layOut(heading, event, p.config.Columns, p.config.Zone)); err != nil {
		return err
	}
	return p.memory.add(key, event.Time)
}
