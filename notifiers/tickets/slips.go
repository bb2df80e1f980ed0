package tickets

import (
	"cmp"
	"fmt"
	"time"

	"github.com/tiffin/tiffin/domain/order"
	"github.com/tiffin/tiffin/messages"
)

type orderEvent = messages.CloudEvent[messages.OrderData]

// kind is a kind of slip, named by its heading.
type kind string

const (
	ticket       kind = "新订单 NEW ORDER"
	reminder     kind = "催单 REMINDER"
	leaveOut     kind = "退菜 LEAVE OUT"
	cancellation kind = "已取消 CANCELLED"
	// repeat replaces the heading of a ticket that may have been printed before.
	repeat kind = "补打 REPRINT"
)

var fulfilments = map[order.Fulfilment]string{order.Delivery: "外送 Delivery", order.Pickup: "自取 Pickup"}

var reasons = map[order.CancelReason]string{
	order.ByCustomer:        "顾客取消 By the customer",
	order.MerchantRejected:  "商家拒单 Rejected",
	order.MerchantCancelled: "商家取消 By the shop",
	order.NotAccepted:       "超时未接单 Not accepted in time",
	order.Refunded:          "已全额退款 Refunded in full",
}

func layOut(heading kind, event *orderEvent, columns int, zone *time.Location) string {
	o, p := &event.Data, &paper{columns: columns}
	p.rule("=")
	p.write(fmt.Sprintf("#%d  ", o.Ticket), string(heading))
	p.write("", event.Time.In(zone).Format("01-02 15:04")+" "+fulfilments[o.Fulfilment])
	switch heading {
	case ticket, repeat:
		listDishes(p, o.Items)
		if printable(o.Note) != "" {
			p.rule("-")
			p.write("备注 Note: ", o.Note)
		}
		p.rule("-")
		p.write("合计 Total: ", o.Total.String())
	case leaveOut:
		listDishes(p, o.RefundedItems)
	case cancellation:
		p.write("", cmp.Or(reasons[o.CancelReason], string(o.CancelReason)))
	case reminder:
	}
	p.write("", o.ID)
	return p.String() + "\n"
}

func listDishes(p *paper, lines []order.Line) {
	p.rule("-")
	for _, line := range lines {
		p.write(fmt.Sprintf("%2d x ", line.Quantity), line.Name)
		for _, option := range line.Options {
			p.write("     + ", option.Name)
		}
	}
}
