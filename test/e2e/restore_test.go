package e2e

import (
	"net/http"
	"net/url"
	"path"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiffin/tiffin/domain/cases"
	"github.com/tiffin/tiffin/domain/order"
	"github.com/tiffin/tiffin/domain/payment"
	"github.com/tiffin/tiffin/persistence/pgtest"
	"github.com/tiffin/tiffin/test/rig"
)

// copyDatabase replaces one database of the test server with a copy of another, which must be idle.
func copyDatabase(t *testing.T, from, to string) {
	name := func(address string) string {
		parsed, err := url.Parse(address)
		require.NoError(t, err)
		return path.Base(parsed.Path)
	}
	conn, err := pgx.Connect(t.Context(), from)
	require.NoError(t, err)
	defer conn.Close(t.Context())
	for _, statement := range []string{"drop database " + name(to), "create database " + name(to) + " template " + name(from)} {
		_, err := conn.Exec(t.Context(), statement)
		require.NoError(t, err)
	}
}

func TestAfterARestoreTheBillShowsAllTheMoneyThatMovedSinceTheBackup(t *testing.T) {
	t.Parallel()
	backup := pgtest.URL(t)
	r := rig.Start(t)
	noon := r.Clock.Midnight(1).Add(12 * time.Hour)
	r.Clock.AdvanceTo(noon)
	refunded, waiting := r.PaidPayment("refunded", "10.00"), r.Place()
	paying := r.StartPaying(waiting)
	r.Node.Stop()
	copyDatabase(t, r.Env["TIFFIN_DATABASE_URL"], backup)
	r.Restart()

	r.Pay(paying)
	r.AwaitOrder(waiting.ID, order.Paid)
	lost := r.PaidPayment("lost", "7.00")
	refund(r, refunded, "4.00").Is(http.StatusCreated)
	r.AwaitRefunds(refunded.ID, payment.RefundDone)

	r.Env["TIFFIN_DATABASE_URL"], r.Env["TIFFIN_DATA_DIR"] = backup, t.TempDir()
	r.Restart()
	output, code := rig.Run(t, r.Env, "audit")
	require.Zero(t, code, output)
	r.Admin.Post("/management/reconciliations/alipay/default/"+noon.Format(time.DateOnly)+"/download", nil).Is(http.StatusOK)
	r.AwaitOrder(waiting.ID, order.Paid)
	assert.Equal(t, "4.00", r.Payment(refunded.ID).RefundedAmount.String())
	assert.Equal(t, refunded.ID, r.AwaitCase(cases.RefundOutside).PaymentID)
	assert.Equal(t, lost.Attempts[0].OutTradeNo, r.AwaitCase(cases.BillDifference).Subject)
	assert.Len(t, r.OpenCases(), 2)

	// Under the lost refund's number, the channel would take this for a repeat and pay nothing.
	refund(r, refunded, "4.00").Is(http.StatusCreated)
	assert.Equal(t, "8.00", r.AwaitRefunds(refunded.ID, payment.RefundDone).RefundedAmount.String())
	trade, _ := r.Alipay.Trade(refunded.Attempts[0].OutTradeNo)
	assert.Len(t, trade.Refunds, 2)
}

func TestHeldTimersLetAShopAcceptAnOrderThatIsPastItsTime(t *testing.T) {
	t.Parallel()
	r := rig.Start(t)
	served, forgotten := r.PaidOrder(), r.PaidOrder()
	unpaid := r.Place()
	r.StartPaying(unpaid)
	r.Env["TIFFIN_HOLD_ORDER_TIMERS"] = "true"
	r.Restart()

	r.Clock.AdvanceTo(unpaid.ExpiresAt.Add(time.Hour))
	r.AwaitOrder(unpaid.ID, order.Cancelled) // A payment's own timers still run.
	assert.Equal(t, order.Accepted, r.Step(served, "acceptance").Status)

	delete(r.Env, "TIFFIN_HOLD_ORDER_TIMERS")
	r.Restart()
	r.AwaitOrder(forgotten.ID, order.Cancelled)
	r.AwaitOrder(served.ID, order.Accepted)
}
