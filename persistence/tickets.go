package persistence

import (
	"context"
	"sync"
	"time"

	"github.com/tiffin/tiffin/domain/order"
)

// A node reserves one ticket number at a time, so a shop's numbers mostly run 1, 2, 3. Only
// where orders come so fast that this would cost a commit each does it take blocks.
const (
	maxTicketBlock = 256
	// briskTickets is how soon a block must be used up for the next to be larger.
	briskTickets = time.Second
)

type ticketBlocks struct {
	byShop sync.Map // of *ticketBlock
}

type ticketBlock struct {
	mu               sync.Mutex
	day              string
	next, left, size int
	reservedAt       time.Time
	// returned holds numbers of the day that were drawn for changes which then lost.
	returned []int
}

func (t *ticketBlocks) of(shopID string) *ticketBlock {
	entry, _ := t.byShop.LoadOrStore(shopID, &ticketBlock{})
	block, _ := entry.(*ticketBlock)
	return block
}

// giveBack makes a ticket the shop's next. It must be certain that no order has it.
func (t *ticketBlocks) giveBack(shopID string, ticket order.Ticket) {
	block := t.of(shopID)
	block.mu.Lock()
	defer block.mu.Unlock()
	if block.day == ticket.Day {
		block.returned = append(block.returned, ticket.Number)
	}
}

// NextTicket gives a number that no other order has in the shop's business day.
// Numbers that are reserved and never used leave gaps.
func (s *Store) NextTicket(ctx context.Context, shopID string, at time.Time) (order.Ticket, error) {
	found, err := s.Shop(ctx, shopID)
	if err != nil {
		return order.Ticket{}, err
	}
	day := found.BusinessDay(at)
	block := s.tickets.of(shopID)
	block.mu.Lock()
	defer block.mu.Unlock()

	if block.day != day {
		block.returned = nil
	} else if len(block.returned) > 0 {
		number := block.returned[0]
		block.returned = block.returned[1:]
		return order.Ticket{Day: day, Number: number}, nil
	}
	if block.day != day || block.left == 0 {
		size := max(1, block.size/2)
		if time.Since(block.reservedAt) < briskTickets {
			size = min(2*block.size, maxTicketBlock)
		}
		var issued int
		err := s.pool.QueryRow(ctx, `
			insert into tickets (shop_id, day, issued) values ($1, $2, $3)
			on conflict (shop_id, day) do update set issued = tickets.issued + $3 returning issued`, shopID, day, size).Scan(&issued)
		if err != nil {
			return order.Ticket{}, err
		}
		block.day, block.next, block.left, block.size, block.reservedAt = day, issued-size+1, size, size, time.Now()
	}
	ticket := order.Ticket{Day: day, Number: block.next}
	block.next++
	block.left--
	return ticket, nil
}
