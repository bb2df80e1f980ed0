package e2e

import (
	"archive/zip"
	"bufio"
	"bytes"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/simplifiedchinese"

	"github.com/tiffin/tiffin/actors/reconcile"
	"github.com/tiffin/tiffin/channel"
	"github.com/tiffin/tiffin/channel/alipay/alipaysim"
	"github.com/tiffin/tiffin/channel/simulator"
	"github.com/tiffin/tiffin/domain/cases"
	"github.com/tiffin/tiffin/domain/fault"
	"github.com/tiffin/tiffin/domain/money"
	"github.com/tiffin/tiffin/domain/payment"
	"github.com/tiffin/tiffin/httpapi/route"
	"github.com/tiffin/tiffin/httpapi/view"
	"github.com/tiffin/tiffin/persistence/reconciliation"
	"github.com/tiffin/tiffin/test/rig"
	"github.com/tiffin/tiffin/test/scale"
)

func TestAnAlipayDayReportsJustItsPlantedDifferences(t *testing.T) {
	r := start(t)
	scale.CheckPlantedDay(r, r.Alipay, 4)
}

func TestAWechatDayReportsJustItsPlantedDifferences(t *testing.T) {
	r := start(t)
	scale.CheckPlantedDay(r, r.Wechat, 4)
}

// moveInBills takes a trade's payment out of its own day's bill, and lists it at another time if one is given.
func moveInBills(r *rig.Rig, moves map[string]time.Time) {
	r.Alipay.EditBills(func(day time.Time, entries []simulator.BillEntry) []simulator.BillEntry {
		entries = slices.DeleteFunc(entries, func(e simulator.BillEntry) bool { _, moved := moves[e.OutTradeNo]; return moved })
		for outTradeNo, at := range moves {
			if trade, _ := r.Alipay.Trade(outTradeNo); !at.Before(day) && at.Before(day.AddDate(0, 0, 1)) {
				entries = append(entries, simulator.BillEntry{BillRow: channel.BillRow{OutTradeNo: outTradeNo, TradeNo: trade.TradeNo, Amount: trade.Amount, At: at}})
			}
		}
		return entries
	})
}

func TestWhatCrossesMidnightIsNoDifferenceAndWhatIsInNeitherBillIsOne(t *testing.T) {
	for _, laterFirst := range []bool{false, true} {
		t.Run(fmt.Sprint("later bill first ", laterFirst), func(t *testing.T) {
			r := start(t)
			first := scale.MoveToDay(r, 1)
			second := first.AddDate(0, 0, 1)
			trade := func(ref string) string { return r.PaidPayment(ref, "10.00").Attempts[0].OutTradeNo }

			// The channel pays this refund on the first day, and is heard from on the second.
			slow := r.PaidPayment("slow", "10.00")
			r.Alipay.SetDelivery(simulator.Delivery{Drop: true})
			r.Alipay.Inject(simulator.Fault{Kind: simulator.SystemError, Operation: simulator.OpQueryRefund})
			refund(r, slow, "4.00").Is(http.StatusCreated)
			rig.Await(t, "the refund to be paid", func() bool { return books(r, slow).Refunded() > 0 })
			r.Alipay.SetDelivery(simulator.Delivery{})

			r.Clock.AdvanceTo(second.Add(-5 * time.Minute))
			late, lost := trade("late"), trade("lost")
			r.Clock.AdvanceTo(second.Add(time.Minute))
			moveInBills(r, map[string]time.Time{late: second.Add(time.Second), trade("early"): second.Add(-time.Second), lost: {}})
			r.Clock.AdvanceTo(second.Add(time.Hour))
			require.NoError(t, r.Alipay.ClearFaults())
			r.AwaitRefunds(slow.ID, payment.RefundDone)

			scale.MoveToDay(r, 1)
			days := []time.Time{first, second}
			if laterFirst {
				slices.Reverse(days)
			}
			for range 2 {
				assert.Equal(t, "BALANCED", scale.Reconcile(r, r.Alipay, days[0]).Status)
				scale.Reconcile(r, r.Alipay, days[1])
				assert.Equal(t, []string{"OPEN MISSING_THERE " + lost}, scale.Differences(r, r.Alipay, days[1]))
			}
		})
	}
}

func TestARowInTwoDaysBillsIsOneDifferenceWhicheverIsReadFirst(t *testing.T) {
	for _, laterFirst := range []bool{false, true} {
		t.Run(fmt.Sprint("later bill first ", laterFirst), func(t *testing.T) {
			r := start(t)
			first := scale.MoveToDay(r, 1)
			second := first.AddDate(0, 0, 1)
			morning := r.PaidPayment("morning", "10.00")
			refundID := rig.Read[view.Refund](refund(r, morning, "4.00"), http.StatusCreated).ID
			r.AwaitRefunds(morning.ID, payment.RefundDone)
			r.Clock.AdvanceTo(second.Add(-5 * time.Minute))
			midnight := r.PaidPayment("midnight", "10.00").Attempts[0].OutTradeNo
			scale.MoveToDay(r, 2)

			var again []simulator.BillEntry
			r.Alipay.EditBills(func(day time.Time, entries []simulator.BillEntry) []simulator.BillEntry {
				if day.Equal(first) {
					again = entries
					return entries
				}
				return again
			})
			billOf(r, first)
			days := []time.Time{first, second}
			if laterFirst {
				slices.Reverse(days)
			}
			want := map[time.Time][]string{second: {
				"OPEN OTHER_DAY " + morning.Attempts[0].OutTradeNo, "OPEN OTHER_DAY " + morning.Attempts[0].OutTradeNo + "/" + refundID,
			}}
			want[days[1]] = append(want[days[1]], "OPEN LISTED_TWICE "+midnight)
			for range 2 {
				for _, day := range days {
					scale.Reconcile(r, r.Alipay, day)
					assert.ElementsMatch(t, want[day], scale.Differences(r, r.Alipay, day))
				}
			}
			assert.Len(t, r.OpenCases(), 3)
		})
	}
}

func TestAPaymentHeardOfADayLateWithNoPayTimeIsNoDifference(t *testing.T) {
	t.Parallel()
	r := rig.Prepare(t)
	var err error
	r.Alipay, err = alipaysim.Variant{NoPayTime: true}.Start(r.SimulatorOptions())
	require.NoError(t, err)
	defer r.Alipay.Close()
	maps.Copy(r.Env, r.Alipay.Env())
	r.Restart()
	r.Callers = rig.Furnish(t, r.Node.URL, r.Node.Store)

	paidOn := scale.MoveToDay(r, 1)
	r.Alipay.SetDelivery(simulator.Delivery{Drop: true})
	r.Alipay.Inject(simulator.Fault{Kind: simulator.SystemError, Operation: simulator.OpQuery})
	p := rig.Read[view.Payment](r.Service.Post("/payments", object{"businessRef": "a", "amount": 1, "subject": "Tea", "method": "QR"}), http.StatusCreated)
	r.Pay(p)
	heardOn := scale.MoveToDay(r, 1)
	require.NoError(t, r.Alipay.ClearFaults())
	r.AwaitWhileTimePasses(5*time.Second, "the payment", func() bool { p = r.Payment(p.ID); return p.Status == payment.Succeeded })
	require.True(t, p.PaidAt.After(heardOn.Add(time.Hour)))

	scale.MoveToDay(r, 1)
	for _, day := range []time.Time{paidOn, heardOn} {
		scale.Reconcile(r, r.Alipay, day)
		assert.Empty(t, scale.Differences(r, r.Alipay, day))
	}
}

func TestARefundThatWechatHasOnlyAcceptedIsNoDifference(t *testing.T) {
	r := start(t)
	day := scale.MoveToDay(r, 1)
	p := r.PaidPayment("invoice", "10.00", byWechat("APP"))
	r.Wechat.Inject(simulator.Fault{Kind: simulator.StayProcessing})
	refund(r, p, "4.00").Is(http.StatusCreated)
	var trade simulator.Trade
	rig.Await(t, "the refund to be accepted", func() bool { trade, _ = r.Wechat.Trade(p.Attempts[0].OutTradeNo); return len(trade.Refunds) > 0 })
	r.Wechat.EditBills(func(of time.Time, entries []simulator.BillEntry) []simulator.BillEntry {
		if !of.Equal(day) {
			return nil
		}
		accepted := entries[0]
		accepted.RefundNumber, accepted.Amount, accepted.Fee = trade.Refunds[0].Number, 4*money.Yuan, 0
		return append(entries, accepted)
	})

	next := scale.MoveToDay(r, 1)
	run := scale.Reconcile(r, r.Wechat, day)
	assert.Equal(t, [2]int{1, 0}, [2]int{run.Refunds, run.Differences})
	require.NoError(t, r.Wechat.ClearFaults())
	r.AwaitRefunds(p.ID, payment.RefundDone)
	r.Clock.AdvanceTo(next.Add(35 * time.Hour))
	assert.Zero(t, scale.Reconcile(r, r.Wechat, next).Differences)
}

func TestAnotherAccountsTradesAreCountedApartAndItsBillIsRefused(t *testing.T) {
	r := start(t)
	day := scale.MoveToDay(r, 1)
	for i := range 22 {
		r.PaidPayment(fmt.Sprint(i), "10.00")
	}
	r.Count(`with moved as (update attempts set account = 'second' where out_trade_no in (select out_trade_no from attempts limit 2)) select 0`)
	defer r.Count(`with restored as (update attempts set account = 'default') select 0`)
	run := scale.Reconcile(r, r.Alipay, day)
	assert.Equal(t, [3]int{20, 2, 0}, [3]int{run.Payments, run.OtherRows, run.Differences})

	r.Alipay.EditBills(func(time.Time, []simulator.BillEntry) []simulator.BillEntry { return nil })
	refused := r.Admin.Post(scale.BillPath(r.Alipay, day)+"/upload", billOf(r, day))
	assert.Contains(t, refused.Is(422).Problem().Detail, "another merchant's")
	assert.Empty(t, r.OpenCases())
}

func TestADamagedPaymentBecomesACaseAndHoldsUpNoOther(t *testing.T) {
	r := start(t)
	day := scale.MoveToDay(r, 1)
	p := r.PaidPayment("damaged", "10.00")
	r.Count(`with damaged as (update payments set snapshot = '!' || snapshot, revision = revision + 1) select 0`)
	defer r.Count(`with mended as (update payments set snapshot = substr(snapshot, 2), revision = revision - 1 where id = $1) select 0`, p.ID)
	r.PaidPayment("sound", "10.00")
	moveInBills(r, map[string]time.Time{p.Attempts[0].OutTradeNo: {}})
	run := scale.Reconcile(r, r.Alipay, day)
	assert.Equal(t, [2]int{1, 1}, [2]int{run.Payments, run.Remaining})
}

func TestADismissedDifferenceStaysDismissed(t *testing.T) {
	r := start(t)
	day := scale.MoveToDay(r, 1)
	lost := r.PaidPayment("lost", "10.00").Attempts[0].OutTradeNo
	moveInBills(r, map[string]time.Time{lost: {}})
	assert.Equal(t, 1, scale.Reconcile(r, r.Alipay, day).Remaining)
	open := r.AwaitCase(cases.BillDifference)
	assert.Equal(t, "The bill of ALIPAY/default for "+day.Format(time.DateOnly)+" does not list this payment of 10.00, which the channel had confirmed.", open.Detail)
	r.Admin.Post("/management/cases/"+open.ID+"/dismissal", object{"reason": "Alipay has confirmed it in writing"}).Is(http.StatusOK)
	assert.Equal(t, "BALANCED", scale.Reconcile(r, r.Alipay, day).Status)
	assert.Equal(t, []string{"DISMISSED MISSING_THERE " + lost}, scale.Differences(r, r.Alipay, day))
}

func TestTwoNodesCatchUpOnEachDayOnceAndWaitForABillThatIsLate(t *testing.T) {
	r := start(t)
	day := scale.MoveToDay(r, 1)
	r.Count(`with installed as (update installation set created_at = $1) select 0`, day.Add(-time.Hour))
	r.PaidPayment("invoice", "10.00")
	scale.MoveToDay(r, 3) // At 08:00, so yesterday's bill is not due yet.
	r.Alipay.Inject(simulator.Fault{Kind: simulator.SystemError, Operation: simulator.OpBill, Times: 1})
	runReconcilers(r, 2)

	var runs []reconciliation.Run
	await := func(statuses ...string) {
		rig.Await(t, fmt.Sprint("the runs to be ", statuses), func() bool {
			runs = nil
			for cursor := new(""); cursor != nil; {
				page := rig.Read[route.Page[reconciliation.Run]](r.Admin.Get("/management/reconciliations?limit=3&cursor="+*cursor), http.StatusOK)
				runs, cursor = append(runs, page.Items...), page.NextCursor
			}
			runs = slices.DeleteFunc(runs, func(run reconciliation.Run) bool { return run.Channel != "ALIPAY" })
			return len(runs) >= len(statuses) && slices.EqualFunc(runs[:len(statuses)], statuses, func(run reconciliation.Run, status string) bool { return run.Status == status })
		})
	}
	await("WAITING", "BALANCED", "BALANCED", "WAITING")
	assert.Equal(t, []any{day.Format(time.DateOnly), 1}, []any{runs[2].Day, runs[2].Payments})
	assert.Contains(t, runs[len(runs)-1].Problem, "could not be downloaded")
	r.Clock.Advance(3 * time.Hour)
	await(slices.Repeat([]string{"BALANCED"}, len(runs))...)
	assert.Len(t, callsOf(r.Alipay, simulator.OpBill), len(runs)+1)
}

func TestANodeReconcilesUnaskedOnceADeadHoldersLeaseRunsOut(t *testing.T) {
	r := start(t, map[string]string{"TIFFIN_RECONCILE_EVERY": "20ms"})
	day := scale.MoveToDay(r, 1)
	r.PaidPayment("invoice", "10.00")
	var dead *reconciliation.Lease
	rig.Await(t, "the lease", func() bool {
		dead, _ = reconciliation.New(r.Node.Store.Pool()).Lease(t.Context(), payment.Account{Channel: "ALIPAY", Name: "default"})
		return dead != nil
	})
	r.Clock.Advance(27 * time.Hour)
	rig.Await(t, "the other account's bill", func() bool { return r.Admin.Get(scale.BillPath(r.Wechat, day)).Status == http.StatusOK })
	r.Admin.Get(scale.BillPath(r.Alipay, day)).IsRefused(404, fault.NotFound, "")

	r.Count(`with ended as (update reconciliation_leases set expires_at = now() where channel = 'ALIPAY') select 0`)
	rig.Await(t, "the bill", func() bool {
		return strings.Contains(string(r.Admin.Get(scale.BillPath(r.Alipay, day)).Body), "BALANCED")
	})
	comparison, err := dead.Begin(t.Context(), reconciliation.Bill{Account: payment.Account{Channel: "ALIPAY", Name: "default"}, Day: day}, r.Clock.Now())
	require.NoError(t, err)
	defer comparison.Close(t.Context())
	assert.ErrorContains(t, comparison.Record(t.Context(), reconciliation.FromFile, 0), "took over")
}

func TestNoBillYetIsNotNoTrades(t *testing.T) {
	r := start(t)
	day := scale.MoveToDay(r, 1)
	r.PaidPayment("invoice", "10.00", byWechat("APP"))
	r.Wechat.EditBills(func(time.Time, []simulator.BillEntry) []simulator.BillEntry { return nil })
	scale.MoveToDay(r, 1)
	path := scale.BillPath(r.Wechat, day)
	r.Admin.Post(path+"/download", nil).IsRefused(409, fault.StateConflict, "")
	assert.Equal(t, "WAITING", rig.Read[reconciliation.Run](r.Admin.Get(path), http.StatusOK).Status)
	assert.Empty(t, r.OpenCases())

	r.Clock.Advance(3 * time.Hour)
	assert.Equal(t, 1, scale.Reconcile(r, r.Wechat, day).Remaining)
}

func billOf(r *rig.Rig, day time.Time) []byte {
	var bill bytes.Buffer
	require.NoError(r.T, r.Alipay.WriteBill(&bill, day))
	return bill.Bytes()
}

// unpack gives the detail and the summary of Alipay's zip, which are in GBK.
func unpack(t *testing.T, zipped []byte) (sheets [2][]byte) {
	archive, err := zip.NewReader(bytes.NewReader(zipped), int64(len(zipped)))
	require.NoError(t, err)
	for i, entry := range archive.File {
		sheet, err := entry.Open()
		require.NoError(t, err)
		sheets[i], err = io.ReadAll(sheet)
		require.NoError(t, err)
	}
	return sheets
}

func TestBillsAsPeopleBringThem(t *testing.T) {
	r := start(t)
	day := scale.MoveToDay(r, -2) // The command has the real time.
	refunded, missed := r.PaidPayment("refunded", "10.00"), r.StartPaying(r.Place())
	refund(r, refunded, "4.00").Is(http.StatusCreated)
	r.AwaitRefunds(refunded.ID, payment.RefundDone)
	r.Alipay.SetDelivery(simulator.Delivery{Drop: true})
	r.Alipay.Inject(simulator.Fault{Kind: simulator.SystemError, Operation: simulator.OpQuery})
	r.Pay(missed)

	zipped := billOf(r, day)
	sheets := unpack(t, zipped)
	text, err := simplifiedchinese.GBK.NewDecoder().String(string(sheets[0]))
	require.NoError(t, err)
	saved := "\ufeff" + strings.NewReplacer("\t", "", ".00,", ",", "\n", "\r\n").Replace(text)
	upload := func(bill []byte) rig.Response { return r.Admin.Post(scale.BillPath(r.Alipay, day)+"/upload", bill) }
	command := func(bill []byte) (string, int) {
		file := filepath.Join(t.TempDir(), "账单.csv")
		require.NoError(t, os.WriteFile(file, bill, 0o600))
		return rig.Run(t, r.Env, "reconcile", "--channel", "alipay", "--date", day.Format(time.DateOnly), "--file", file)
	}

	for cause, bill := range map[string]string{
		`cut short`:                       string(zipped[:len(zipped)/2]),
		`line \d+: .*(cut short|totals)`:  strings.Split(text, "#交易合计")[0],
		`line \d+: the totals do not add`: strings.Replace(text, "共47.00元", "共48.00元", 1),
		`line 3: the bill is of`:          string(billOf(r, day.AddDate(0, 0, -1))),
		`summary`:                         string(sheets[1]),
		`line 6: .*2\.02701E\+27`:         regexp.MustCompile(`\n\d{28}`).ReplaceAllString(saved, "\n2.02701E+27"),
	} {
		assert.Regexp(t, cause, upload([]byte(bill)).Is(422).Problem().Detail)
		output, exit := command([]byte(bill))
		assert.Regexp(t, cause, output)
		assert.Equal(t, 1, exit)
	}
	assert.Zero(t, r.Count(`select (select count(*) from reconciliations) + (select count(*) from events where type like '%recheck%')`), "nothing is applied")

	output, exit := command(zipped)
	assert.Contains(t, output, "OPEN MISSING_HERE "+missed.Invocation.OutTradeNo, "the channel is not answering")
	assert.Equal(t, 1, exit)
	first := rig.Read[reconciliation.Run](upload(zipped), http.StatusOK)
	for _, bill := range [][]byte{sheets[0], []byte(saved)} {
		again := rig.Read[reconciliation.Run](upload(bill), http.StatusOK)
		again.ReconciledAt, again.DueAt = first.ReconciledAt, first.DueAt
		assert.Equal(t, first, again)
	}
	assert.Equal(t, []money.Amount{47 * money.Yuan, 4 * money.Yuan, 26 * money.Fen}, []money.Amount{first.Received, first.Refunded, first.Fees})
}

func TestTheCommandRecordsAndRefundsAMissedPaymentWithNoNodeRunning(t *testing.T) {
	r := start(t)
	day := scale.MoveToDay(r, -2)
	missed := r.StartPaying(r.Place())
	r.Node.Stop()
	r.Clock.Advance(time.Hour)
	_, err := r.Alipay.PayLate(*missed.Invocation)
	require.NoError(t, err)
	r.Clock.AdvanceTo(time.Now())

	output, exit := rig.Run(t, r.Env, "reconcile", "--channel", "alipay", "--date", day.Format(time.DateOnly))
	assert.Zero(t, exit, output)
	assert.Contains(t, output, "CORRECTED MISSING_HERE "+missed.Invocation.OutTradeNo)
	assert.Zero(t, books(r, missed).Net())
	r.Restart()
	r.AwaitRefunds(missed.ID, payment.RefundDone)
}

func TestABillIsRefusedBeforeItIsSent(t *testing.T) {
	r := start(t)
	day := scale.MoveToDay(r, 1)
	path := scale.BillPath(r.Alipay, day)
	r.Manager.Post(path+"/download", nil).IsRefused(403, fault.Forbidden, "")
	r.Admin.Post(scale.BillPath(r.Alipay, day.AddDate(0, 0, 1))+"/download", nil).IsRefused(422, fault.Invalid, "date")
	r.Admin.Post("/management/reconciliations/alipay/default/01-02-2027/download", nil).IsRefused(422, fault.Invalid, "date")
	r.Admin.Post("/management/reconciliations/alipay/other/2026-01-01/download", nil).IsRefused(422, fault.ChannelUnconfigured, "")

	connection, err := net.Dial("tcp", strings.TrimPrefix(r.Node.URL, "http://"))
	require.NoError(t, err)
	defer connection.Close()
	fmt.Fprintf(connection, "POST %s/upload HTTP/1.1\r\nHost: tiffin\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n",
		route.Prefix+path, r.Admin.Token, channel.MaxBillBytes+1)
	response, err := http.ReadResponse(bufio.NewReader(connection), nil)
	require.NoError(t, err)
	assert.Equal(t, http.StatusRequestEntityTooLarge, response.StatusCode)
}

// runReconcilers runs reconcilers side by side until the test ends, as that many nodes would.
func runReconcilers(r *rig.Rig, count int) {
	var running sync.WaitGroup
	r.T.Cleanup(running.Wait)
	for range count {
		reconciler := &reconcile.Reconciler{Engine: r.Node.Engine, Runs: reconciliation.New(r.Node.Store.Pool()), Log: r.Node.Log}
		running.Go(func() { reconciler.Run(r.T.Context(), 10*time.Millisecond) })
	}
}
