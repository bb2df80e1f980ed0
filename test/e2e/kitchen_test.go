package e2e

import (
	"net/http"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"

	"github.com/tiffin/tiffin/domain/access"
	"github.com/tiffin/tiffin/domain/fault"
	"github.com/tiffin/tiffin/domain/order"
	"github.com/tiffin/tiffin/domain/payment"
	"github.com/tiffin/tiffin/httpapi/view"
	"github.com/tiffin/tiffin/messages"
	"github.com/tiffin/tiffin/test/rig"
)

const canteen = "/management/shops/" + rig.Shop

// freeOfCharge makes an order that is PAID as soon as it is placed.
var freeOfCharge = object{"items": []object{{"sku": "water", "quantity": 1}}, "fulfilment": "PICKUP"}

func placeFree(r *rig.Rig, changes ...object) view.Order {
	r.T.Helper()
	body := rig.NewOrder(append([]object{freeOfCharge}, changes...)...)
	delete(body, "address")
	return rig.Read[view.Order](r.Customer.Post("/orders", body), http.StatusCreated)
}

func requireNoOrders(r *rig.Rig, code fault.Code) {
	r.T.Helper()
	r.Customer.Post("/orders", rig.NewOrder()).IsRefused(http.StatusUnprocessableEntity, code, "")
}

// advanceToShopTime puts the clock forward to tomorrow at a time of day in Shanghai.
func advanceToShopTime(r *rig.Rig, hour, minute int) {
	r.Clock.AdvanceTo(r.Clock.Midnight(1).Add(time.Duration(60*hour+minute) * time.Minute))
}

func TestTicketNumbersAreUniqueInAShopsDay(t *testing.T) {
	r := start(t)
	r.NewShop(rig.Shop, object{"name": "Canteen", "open": true, "autoAccept": true})
	r.NewShop("other", object{"name": "Other", "open": true})
	advanceToShopTime(r, 23, 30)
	require.Nil(t, r.Place().Ticket)
	taken := map[int]bool{}
	for range 2 {
		var orders []view.Order
		var payments []view.Payment
		for i := range 12 {
			orders = append(orders, r.Place())
			payments = append(payments, r.StartPaying(orders[i]))
		}
		race(len(payments), func(i int) rig.Response { r.Pay(payments[i]); return rig.Response{} })
		for _, o := range orders {
			taken[*r.AwaitOrder(o.ID, order.Accepted).Ticket] = true
		}
		r.Restart()
	}
	require.Len(t, taken, 24)
	require.True(t, taken[1])
	require.Equal(t, 1, *placeFree(r, object{"shopId": "other"}).Ticket)

	advanceToShopTime(r, 0, 1)
	require.Equal(t, 1, *placeFree(r).Ticket)
}

func TestAnOrderThatNobodyAcceptsIsCancelledAndRefunded(t *testing.T) {
	r := start(t)
	o, answered := r.PaidOrder(), r.Step(r.PaidOrder(), "acceptance")
	require.Equal(t, o.Lifecycle.PaidAt.Add(10*time.Minute), o.Lifecycle.AcceptBy)
	r.Clock.AdvanceTo(o.Lifecycle.AcceptBy)
	r.AwaitRefunds(*o.Lifecycle.PaymentID, payment.RefundDone)
	o = r.AwaitOrder(o.ID, order.Cancelled)
	require.Equal(t, order.NotAccepted, *o.Lifecycle.CancelReason)
	require.Equal(t, o.Total, o.Lifecycle.RefundedAmount)
	require.Equal(t, order.Accepted, r.Order(answered.ID).Status)
}

func TestThreeOrdersInARowThatRunOutPauseTheShop(t *testing.T) {
	r := start(t)
	r.NewShop(rig.Shop, object{"name": "Canteen", "open": true, "acceptWithinSeconds": 120})
	miss := func(count int) {
		for range count {
			o := placeFree(r)
			r.Clock.Advance(120 * time.Second)
			r.AwaitOrder(o.ID, order.Cancelled)
		}
	}
	awaitPause := func() {
		rig.Await(t, "the shop to pause", func() bool { return rig.Read[view.Shop](r.Staff.Get(canteen), http.StatusOK).Unattended })
		requireNoOrders(r, fault.ShopClosed)
	}
	miss(2)
	r.Step(placeFree(r), "acceptance")
	miss(3)
	awaitPause()

	require.False(t, rig.Read[view.Shop](r.Staff.Put(canteen+"/availability", object{"open": true}), http.StatusOK).Unattended)
	miss(3)
	awaitPause()
}

func TestTheKitchenHearsOfEachDishRefundedWhileItHasTheOrder(t *testing.T) {
	r := start(t)
	o := r.PaidOrder(object{"fulfilment": "PICKUP", "address": nil, "items": []object{{"sku": "noodles", "quantity": 5}}})
	refund := func(what object) {
		what["reason"] = "Sold out"
		r.Manager.Post("/management/orders/"+o.ID+"/refunds", what).Is(http.StatusCreated)
	}
	refundUnits := func(units int) { refund(object{"lines": []object{{"lineId": "1", "quantity": units}}}) }
	refundUnits(2)
	refund(object{"amount": "0.01"})
	o = r.Step(o, "acceptance")
	refundUnits(1)
	r.Step(r.Step(o, "readiness"), "completion")
	refundUnits(1)
	require.Equal(t, []view.RefundedLine{{LineID: "1", Quantity: 4}}, r.Order(o.ID).Lifecycle.RefundedLines)

	var leftOut []int
	for _, event := range r.Published() {
		if event.Type == "order.items_refunded" {
			var whole messages.CloudEvent[messages.OrderData]
			require.NoError(t, json.Unmarshal(event.Raw, &whole))
			require.Len(t, whole.Data.RefundedItems, 1)
			leftOut = append(leftOut, whole.Data.RefundedItems[0].Quantity)
		}
	}
	require.Equal(t, []int{2, 1}, leftOut)
}

func TestAShopTakesOrdersOnlyInItsHours(t *testing.T) {
	r := start(t)
	r.NewShop(rig.Shop, object{"name": "Canteen", "open": true, "hours": []object{{"from": "11:00", "to": "14:00"}, {"from": "22:00", "to": "02:00"}}})
	for _, at := range []struct {
		hour, minute int
		open         bool
	}{{10, 50, false}, {11, 0, true}, {14, 0, false}, {23, 0, true}, {1, 50, true}, {2, 0, false}} {
		advanceToShopTime(r, at.hour, at.minute)
		require.Equal(t, at.open, rig.Read[view.Menu](r.Anyone.Get("/shops/"+rig.Shop+"/menu"), http.StatusOK).Open, at)
		if at.open {
			r.Place()
		} else {
			requireNoOrders(r, fault.ShopClosed)
		}
	}
}

func TestAutoAcceptStillAnnouncesThePaidOrder(t *testing.T) {
	r := start(t)
	r.NewShop(rig.Shop, object{"name": "Canteen", "open": true, "autoAccept": true})
	board, o := follow(r.Staff, shopFeed, ""), r.PaidOrder()
	require.Equal(t, order.Accepted, o.Status)
	paid := board.expect(o.ID, "placed", "paid").Data
	require.Equal(t, o.Items, paid.Items)
	require.Equal(t, *o.Ticket, paid.Ticket)
	board.expect(o.ID, "accepted")
}

func TestRemindersComeOnceAMinuteAndSpoilNoTap(t *testing.T) {
	r := start(t)
	remind := func(o view.Order) rig.Response {
		return r.Customer.Post("/orders/"+o.ID+"/reminders", object{"version": o.Version})
	}
	remind(r.Place()).IsRefused(http.StatusConflict, fault.StateConflict, "")
	o := placeFree(r)
	answers := race(4, func(int) rig.Response { return remind(o) })
	require.Len(t, answers[http.StatusOK], 1)
	require.Len(t, answers[http.StatusTooManyRequests], 3)
	require.NotEmpty(t, answers[http.StatusTooManyRequests][0].Header.Get("Retry-After"))
	r.Clock.Advance(time.Minute)
	require.Equal(t, o.Version, rig.Read[view.Order](remind(o), http.StatusOK).Version)
	r.Step(o, "acceptance")
	require.Equal(t, []string{"order.placed", "order.paid", "order.reminded", "order.reminded", "order.accepted"}, r.PublishedTypes(o.ID))
}

func TestAShopsOwnStaffPauseItAndSellOutADish(t *testing.T) {
	r := start(t)
	r.NewShop("other", object{"name": "Other", "open": true})
	stranger := r.NewStaff("stranger", access.Manager, "other")
	for _, lever := range []struct {
		path, field string
		refusal     fault.Code
	}{{canteen + "/availability", "open", fault.ShopClosed}, {canteen + "/menu/noodles/availability", "available", fault.SoldOut}} {
		stranger.Put(lever.path, object{lever.field: false}).IsRefused(http.StatusForbidden, fault.Forbidden, "")
		r.Place()
		r.Staff.Put(lever.path, object{lever.field: false}).Is(http.StatusOK)
		requireNoOrders(r, lever.refusal)
		r.Manager.Put(canteen+"/menu", rig.Menu).Is(http.StatusOK)
		requireNoOrders(r, lever.refusal)
		r.Place(object{"shopId": "other"})
		r.Staff.Put(lever.path, object{lever.field: true}).Is(http.StatusOK)
		r.Place()
	}
}
