// Package scale owns the measurements at full size, which are benchmarks, and the
// simulated day that the usual tests run small.
package scale

import (
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiffin/tiffin/channel/simulator"
	"github.com/tiffin/tiffin/domain/cases"
	"github.com/tiffin/tiffin/domain/money"
	"github.com/tiffin/tiffin/domain/order"
	"github.com/tiffin/tiffin/domain/payment"
	"github.com/tiffin/tiffin/httpapi/route"
	"github.com/tiffin/tiffin/httpapi/view"
	"github.com/tiffin/tiffin/persistence/reconciliation"
	"github.com/tiffin/tiffin/test/rig"
)

// MoveToDay puts the clock at 08:00 in UTC+8, some days from today, and gives that day's midnight.
func MoveToDay(r *rig.Rig, days int) time.Time {
	day := r.Clock.Midnight(days)
	r.Clock.Advance(day.Add(8 * time.Hour).Sub(r.Clock.Now()))
	return day
}

// BillPath is the path of the default account's bill.
func BillPath(at simulator.Simulator, day time.Time) string {
	return "/management/reconciliations/" + at.Channel() + "/default/" + day.Format(time.DateOnly)
}

// Reconcile downloads and reconciles a bill.
func Reconcile(r *rig.Rig, at simulator.Simulator, day time.Time) reconciliation.Run {
	r.T.Helper()
	return rig.Read[reconciliation.Run](r.Admin.Post(BillPath(at, day)+"/download", nil), http.StatusOK)
}

// Differences lists a bill's differences, each as its outcome, kind and subject, paging through them.
func Differences(r *rig.Rig, at simulator.Simulator, day time.Time) (found []string) {
	r.T.Helper()
	for cursor := new(""); cursor != nil; {
		page := rig.Read[route.Page[reconciliation.Difference]](r.Admin.Get(BillPath(at, day)+"/differences?limit=4&cursor="+*cursor), http.StatusOK)
		for _, d := range page.Items {
			found = append(found, d.Outcome+" "+string(d.Kind)+" "+subject(d.OutTradeNo, d.RefundNumber))
		}
		cursor = page.NextCursor
	}
	return found
}

func subject(outTradeNo, refundNumber string) string {
	if refundNumber == "" {
		return outTradeNo
	}
	return outTradeNo + "/" + refundNumber
}

// plantedDay is a day of trading on one channel, and what its bill should be found to differ in.
type plantedDay struct {
	*rig.Rig
	at     simulator.Simulator
	choice rig.Object
	// edits replaces the bill's entry of a subject.
	edits       map[string]func(simulator.BillEntry) []simulator.BillEntry
	differences []string
	cases       []string
}

// CheckPlantedDay trades for a day on one channel, plants a difference of every kind,
// and checks that reconciling reports exactly those.
func CheckPlantedDay(r *rig.Rig, at simulator.Simulator, orders int) {
	t := r.T
	d := &plantedDay{Rig: r, at: at, choice: rig.Object{"channel": at.Channel(), "method": "APP"}, edits: map[string]func(simulator.BillEntry) []simulator.BillEntry{}}
	day := MoveToDay(r, 1)
	d.trade(orders)
	d.plantInBill()
	d.plantInBooks()
	missed := d.missPayment()
	at.EditBills(func(_ time.Time, entries []simulator.BillEntry) (edited []simulator.BillEntry) {
		for _, entry := range entries {
			if edit := d.edits[subject(entry.OutTradeNo, entry.RefundNumber)]; edit != nil {
				edited = append(edited, edit(entry)...)
			} else {
				edited = append(edited, entry)
			}
		}
		return edited
	})

	run := Reconcile(r, at, day)
	assert.ElementsMatch(t, d.differences, Differences(r, at, day))
	assert.ElementsMatch(t, d.cases, openCases(r))
	assert.Equal(t, "DIFFERENT", run.Status)
	assert.Equal(t, len(d.cases), run.Remaining)
	assert.Equal(t, 2, run.OtherRows)
	assert.Greater(t, run.Payments, orders)

	r.AwaitRefunds(missed.ID, payment.RefundDone)
	trade, _ := at.Trade(missed.Invocation.OutTradeNo)
	assert.Zero(t, trade.Net(), "the missed payment has gone back")

	const written = `select (select count(*) from events where type like '%recheck%') + (select count(*) from cases)`
	before := r.Count(written)
	Reconcile(r, at, day)
	assert.ElementsMatch(t, d.differences, Differences(r, at, day))
	assert.Equal(t, before, r.Count(written), "a second run changes nothing")

	at.EditBills(nil)
	Reconcile(r, at, day)
	assert.ElementsMatch(t, d.cases[len(d.cases)-3:], openCases(r), "only what is in the channel's own books is left")
}

func openCases(r *rig.Rig) (found []string) {
	for _, open := range r.OpenCases() {
		found = append(found, string(open.Cause)+" "+open.Subject)
	}
	return found
}

// trade places and pays for orders that nothing is wrong with, and has the shop reject one in fifty.
func (d *plantedDay) trade(orders int) {
	d.NewShop(rig.Shop, rig.Object{"name": "Canteen", "open": true, "deliveryFee": "3.00", "autoAccept": true})
	var placed atomic.Int64
	var customers sync.WaitGroup
	for range 16 {
		customers.Go(func() {
			for n := placed.Add(1); n <= int64(orders); n = placed.Add(1) {
				o := d.Place()
				d.Pay(d.StartPaying(o, d.choice))
				if n%50 == 1 {
					d.Step(d.AwaitOrder(o.ID, order.Accepted), "cancellation")
				}
			}
		})
	}
	customers.Wait()
	d.AwaitWhileTimePasses(time.Second, "the orders to settle", func() bool {
		return d.Count(`select count(*) from orders where status not in ('ACCEPTED', 'CANCELLED')`) == 0
	})
}

func (d *plantedDay) paid() (view.Payment, string) {
	p := d.PaidPayment(fmt.Sprint("planted-", len(d.differences)), "50.00", d.choice)
	return p, p.Attempts[0].OutTradeNo
}

func (d *plantedDay) refunded() (outTradeNo, refundID string) {
	p, outTradeNo := d.paid()
	d.Service.Post("/payments/"+p.ID+"/refunds", rig.Object{"amount": "5.00", "reason": "returned"}).Is(http.StatusCreated)
	return outTradeNo, d.AwaitRefunds(p.ID, payment.RefundDone).Refunds[0].ID
}

func (d *plantedDay) expect(kind reconciliation.Kind, subject string) {
	cause := cases.BillDifference
	if kind == reconciliation.RefundOutside {
		cause = cases.RefundOutside
	}
	d.differences, d.cases = append(d.differences, "OPEN "+string(kind)+" "+subject), append(d.cases, string(cause)+" "+subject)
}

// plantInBill makes the bill differ from the channel's books, so that no query bears it out.
func (d *plantedDay) plantInBill() {
	type entries = []simulator.BillEntry
	plant := func(kind reconciliation.Kind, subject string, edit func(simulator.BillEntry) entries) {
		d.edits[subject] = edit
		d.expect(kind, subject)
	}
	trade := func() string { _, outTradeNo := d.paid(); return outTradeNo }
	drop := func(simulator.BillEntry) entries { return nil }
	raise := func(e simulator.BillEntry) entries { e.Amount += money.Fen; return entries{e} }

	plant(reconciliation.MissingThere, trade(), drop)
	plant(reconciliation.MissingThere, subject(d.refunded()), drop)
	plant(reconciliation.OtherAmount, trade(), raise)
	plant(reconciliation.OtherAmount, subject(d.refunded()), raise)
	plant(reconciliation.ListedTwice, trade(), func(e simulator.BillEntry) entries { return entries{e, e} })
	plant(reconciliation.OtherTradeNo, trade(), func(e simulator.BillEntry) entries { e.TradeNo += "0"; return entries{e} })

	unpaid, carrier := d.StartPaying(d.Place(), d.choice).Invocation.OutTradeNo, trade()
	d.edits[carrier] = func(e simulator.BillEntry) entries {
		forgedPayment, forgedRefund := e, e
		forgedPayment.OutTradeNo, forgedPayment.TradeNo, forgedRefund.RefundNumber = unpaid, e.TradeNo+"1", "forged"
		return entries{e, forgedPayment, forgedRefund}
	}
	d.expect(reconciliation.MissingHere, unpaid)
	d.expect(reconciliation.MissingHere, subject(carrier, "forged"))
}

// plantInBooks makes things happen at the channel that Tiffin does not hear of.
func (d *plantedDay) plantInBooks() {
	for _, amount := range []money.Amount{7 * money.Yuan, 50 * money.Yuan} {
		_, outTradeNo := d.paid()
		d.at.SetDelivery(simulator.Delivery{Drop: true})
		refund, err := d.at.RefundOutside(outTradeNo, amount)
		require.NoError(d.T, err)
		d.at.SetDelivery(simulator.Delivery{})
		d.expect(reconciliation.RefundOutside, subject(outTradeNo, refund.Number))
	}

	const lost = "T0123456789abcdefghjkmnpq_01"
	for _, outTradeNo := range []string{lost, "another-app-1", "T-another-app-2"} {
		require.NoError(d.T, d.at.Plant(simulator.Trade{OutTradeNo: outTradeNo, Amount: 9 * money.Yuan, PaidAt: d.Clock.Now()}))
	}
	d.expect(reconciliation.UnknownTrade, lost)
}

// missPayment has a cancelled order paid while the channel tells nobody, until the next query is minutes away.
func (d *plantedDay) missPayment() view.Payment {
	o := d.Place()
	missed := d.StartPaying(o, d.choice)
	outTradeNo := missed.Invocation.OutTradeNo
	d.at.Inject(simulator.Fault{Kind: simulator.SystemError, OutTradeNo: outTradeNo})
	d.at.SetDelivery(simulator.Delivery{Drop: true})
	d.Pay(missed)
	d.at.SetDelivery(simulator.Delivery{})
	d.Customer.Post("/orders/"+o.ID+"/cancellation", rig.Object{"version": d.Order(o.ID).Version}).Is(http.StatusOK)
	d.Clock.Advance(time.Hour)
	d.AwaitWhileTimePasses(30*time.Second, "the queries to back off", func() bool {
		return d.Count(`select count(*) from attempts where out_trade_no = $1 and call_due_at > $2`, outTradeNo, d.Clock.Now().Add(5*time.Minute)) == 1
	})
	require.NoError(d.T, d.at.ClearFaults())
	d.differences = append(d.differences, "CORRECTED MISSING_HERE "+outTradeNo)
	return missed
}
