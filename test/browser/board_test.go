package browser

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiffin/tiffin/domain/access"
	"github.com/tiffin/tiffin/domain/fault"
	"github.com/tiffin/tiffin/domain/order"
	"github.com/tiffin/tiffin/httpapi/view"
	"github.com/tiffin/tiffin/persistence"
	"github.com/tiffin/tiffin/test/rig"
)

// placeFreeOrders places orders that cost nothing, and so are paid at once.
func placeFreeOrders(t *testing.T, customer rig.Caller, count int) {
	t.Helper()
	var placing sync.WaitGroup
	for range count {
		placing.Go(func() {
			body := rig.Object{"shopId": rig.Shop, "fulfilment": "PICKUP", "items": []rig.Object{{"sku": "water", "quantity": 1}}}
			assert.Equal(t, http.StatusCreated, customer.Post("/orders", body).Status)
		})
	}
	placing.Wait()
}

func cancel(r *rig.Rig, o view.Order) {
	r.T.Helper()
	r.Customer.Post("/orders/"+o.ID+"/cancellation", rig.Object{"version": o.Version}).Is(http.StatusOK)
}

// zoneWhereTheHourIs names a time zone in which the time is now within that hour of the day.
func zoneWhereTheHourIs(hour int) string {
	behindUTC := (time.Now().UTC().Hour()-hour+36)%24 - 12
	return fmt.Sprintf("Etc/GMT%+d", behindUTC)
}

func TestABoardThatWasOfflineShowsAllThatItMissed(t *testing.T) {
	t.Parallel()
	r := rig.Start(t)
	withdrawn, line := r.PaidOrder(), newNetwork(t, r.Node.URL)
	board := signedInTab(t, r.Staff.At(line.URL), "/kitchen")
	board.expect("net::ERR_")
	board.sees(".link", "Live")
	board.counts(".card", 1)

	line.drop(func(*http.Request) bool { return true })
	board.sees(".offline", "Offline")
	const missed = 210 // More than one page of the list.
	placeFreeOrders(t, r.Customer, missed)
	cancel(r, withdrawn)

	line.mend()
	board.counts("[data-status=PAID] .card", missed)
	board.counts(".offline", 0)
	board.sees(".withdrawn", "Do not make #1 · Cancelled by the customer")
	board.press("Got it")
	board.counts(".withdrawn", 0)

	line.drop(func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/feed") })
	board.sees(".link", "Checking every few seconds")
	placeFreeOrders(t, r.Customer, 1)
	board.counts(".card", missed+1)
}

func TestANoticeNotToCookStaysUntilSomeoneHasSeenIt(t *testing.T) {
	t.Parallel()
	r := rig.Start(t)
	r.Admin.Put("/management/shops/"+rig.Shop, rig.Object{
		"name": "Canteen", "open": true, "acceptWithinSeconds": 86400, "timeZone": zoneWhereTheHourIs(1),
	}).Is(http.StatusOK)
	// These are yesterday's, and too old for the list of recent cancellations, so only the device's memory holds them.
	r.Clock.Advance(-3 * time.Hour)
	neverShown, watched, whileClosed := r.PaidOrder(), r.PaidOrder(), r.PaidOrder()
	cancel(r, neverShown)
	r.Clock.Advance(3 * time.Hour)
	board := signedInTab(t, r.Staff, "/kitchen")
	board.counts(".card", 2)
	board.sees(".card", "Ticket of 2")
	cancel(r, watched)
	board.sees(".withdrawn", "Do not make #2")

	board.visit(r.Node.URL + "/healthz")
	board.expect("404 .*/(favicon.ico|management/orders/0{24})")
	value[string](board, `localStorage['tiffin.shown.`+rig.Shop+`'] += ' ' + '0'.repeat(24)`) // An order that a restored database lacks.
	cancel(r, whileClosed)
	cancel(r, r.Place())
	cancel(r, r.PaidOrder())
	board.visit(r.Node.URL + "/kitchen")
	board.counts(".withdrawn", 3)
	assert.Regexp(t, `(?s)Do not make #2 · Ticket of 2.*Do not make #3 · Ticket of 2.*Do not make #1 · Cancelled`, board.text(".cancellations"))
	board.counts(".offline", 0)

	board.press("Got it")
	board.counts(".withdrawn", 2)
	board.press("Clear all")
	r.PaidOrder()
	board.visit(r.Node.URL + "/kitchen")
	board.counts(".card", 1)
	board.counts(".withdrawn", 0)
}

func TestAManagerRefundsASoldOutDishFromTheBoardInChinese(t *testing.T) {
	t.Parallel()
	r := rig.Start(t)
	dishes := []rig.Object{{"sku": "noodles", "name": "Noodles", "price": "17.00"}}
	for i := range 20 {
		dishes = append(dishes, rig.Object{"sku": fmt.Sprint(i), "name": fmt.Sprint("Rice ", i), "price": "9.00"})
	}
	r.Admin.Put("/management/shops/"+rig.Shop+"/menu", rig.Object{"items": dishes}).Is(http.StatusOK)
	o := r.PaidOrder()
	board, cook := signedInTab(t, r.Manager, "/kitchen"), signedInTab(t, r.Staff, "/kitchen")
	cook.counts(".card", 1)
	board.press("Sold out")
	board.counts("dialog [role=switch]", 21)
	board.fill("find=ＮＯＯ")
	board.counts("dialog [role=switch]", 1)

	board.become(desktop, "zh-CN")
	board.visit(r.Node.URL + "/kitchen")
	board.expect("409 .*/refunds")
	board.press("退款…")
	board.click(".choice", "按金额")
	board.fill("amount=99", "reason=售罄")
	board.press("确认并退款")
	assert.Equal(t, "超出可退金额。\n详情", board.text("dialog [role=alert]"))
	assert.Equal(t, "amount", value[string](board, "document.activeElement.name"))
	board.click(".choice", "按菜品")
	board.confirm("确认并退款", "line1=1")
	board.sees(".card", "已退款 ¥17.00")
	assert.Equal(t, order.Paid, r.Order(o.ID).Status)
	assert.Regexp(t, `(?s)^1×\s*Noodles.*共 2 份，已退 1 份`, board.text(".card li"))
	cook.sees(".card li", "1 of 2 refunded")
	cook.press("Print")
	assert.Contains(t, value[string](cook, `document.querySelector('.ticket dt').innerHTML`), "<s>2</s> 1 × Noodles")
}

func TestABoardWhoseNodeWasKilledShowsEveryOrder(t *testing.T) {
	t.Parallel()
	r := rig.Prepare(t)
	first := rig.Serve(t, r.Env)
	store, err := persistence.Open(t.Context(), r.Env["TIFFIN_DATABASE_URL"])
	require.NoError(t, err)
	t.Cleanup(store.Close)
	callers := rig.Furnish(t, first.URL, store)
	board := signedInTab(t, callers.Staff, "/kitchen")
	board.expect("net::ERR_")
	board.sees(".link", "Live")

	placeFreeOrders(t, callers.Customer, 50)
	first.Kill()
	board.sees(".offline", "Offline")
	rig.Serve(t, r.Env)
	placeFreeOrders(t, callers.Customer, 50)
	board.counts(".card", 100)
	board.sees(".link", "Live")
	board.press("Accept")
	board.counts("[data-status=ACCEPTED] .card", 1)
}

func TestStaffRunTheirOwnShopFromTheBoard(t *testing.T) {
	t.Parallel()
	r := rig.Start(t)
	r.Admin.Put("/management/shops/"+rig.Shop+"/menu", rig.Object{"items": []rig.Object{{"sku": "noodles", "name": hostile, "price": "17.00"}}}).Is(http.StatusOK)
	o := r.PaidOrder(rig.Object{"note": hostile, "address": rig.Object{"recipientName": hostile, "phone": "1", "detail": hostile}})
	board := signedInTab(t, r.Staff, "/kitchen")
	for _, part := range []string{"li", ".notice", "address"} {
		board.seesHostileAsText(".card " + part)
	}
	board.press("Accept")
	r.AwaitOrder(o.ID, order.Accepted)
	board.counts(".muted", 0)
	assert.NotContains(t, board.text(".card footer"), "Refund", "that takes a manager")

	board.press("Sold out")
	board.click("dialog [role=switch]", "")
	board.counts("dialog [aria-checked=false]", 1)
	r.Customer.Post("/orders", rig.NewOrder()).IsRefused(http.StatusUnprocessableEntity, fault.SoldOut, "")
	board.press("Close")
	board.press("Taking orders")
	board.sees(".closed", "paused")
	assert.False(t, rig.Read[view.Menu](r.Anyone.Get("/shops/"+rig.Shop+"/menu"), http.StatusOK).Open)

	value[bool](board, "!!(window.print = () => { window.printed = true; })")
	for paper, printableMM := range map[string]float64{"58": 48, "80": 72} {
		board.press("Settings")
		board.fill("paper=" + paper)
		board.press("Close")
		board.press("Print")
		command(board, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Media: "print"})
		board.seesHostileAsText(".ticket")
		board.counts(".card", 0)
		assert.InDelta(t, printableMM, value[float64](board, "printed && document.querySelector('.ticket').offsetWidth * 25.4 / 96"), 0.5)
		command(board, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{})
	}

	board.press("Settings")
	board.press("中文")
	board.sees("[data-status=ACCEPTED] h2", "制作中")

	r.NewShop("rival", rig.Object{"name": "Rival", "open": true})
	rival := signedInTab(t, r.NewStaff("stranger", access.Staff, "rival"), "/kitchen?shop="+rig.Shop)
	rival.sees(".brand", "Rival")
	own := r.PaidOrder(rig.Object{"shopId": "rival"})
	rival.counts("[data-order='"+own.ID+"']", 1)
	rival.counts(".card", 1)

	rival.expect("401 |net::ERR_")
	r.Admin.Do(http.MethodPatch, "/management/staff/stranger", "", rig.Object{"disabled": true}).Is(http.StatusOK)
	rival.sees("button", "Sign in")
}
