package e2e

import (
	"crypto/x509"
	"encoding/base64"
	"log/slog"
	"maps"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiffin/tiffin/channel"
	"github.com/tiffin/tiffin/channel/pasted"
	"github.com/tiffin/tiffin/channel/simulator"
	"github.com/tiffin/tiffin/cmd/tiffin/doctor"
	"github.com/tiffin/tiffin/cmd/tiffin/node"
	"github.com/tiffin/tiffin/domain/payment"
	"github.com/tiffin/tiffin/test/rig"
)

// examine starts the doctor on the rig's settings with some changed.
func examine(r *rig.Rig, changes node.Environment, trial doctor.Trial) (output *rig.Log, verdict <-chan error) {
	environment := maps.Clone(r.Env)
	maps.Copy(environment, changes)
	settings, err := environment.Settings()
	require.NoError(r.T, err)
	output, done := &rig.Log{}, make(chan error, 1)
	go func() {
		done <- doctor.Run(r.T.Context(), settings, trial, node.Options{Now: r.Clock.Now, Log: slog.New(slog.DiscardHandler)}, output)
	}()
	return output, done
}

func TestTheDoctorNamesTheUsualMistakes(t *testing.T) {
	r := start(t)
	output, verdict := examine(r, nil, doctor.Trial{})
	require.NoError(t, <-verdict, output)
	assert.Regexp(t, `(?s)ok +database .*running: 1.*ok +ALIPAY/default.*ok +WECHAT/default`, output.String())

	private, err := pasted.PrivateKey(r.Env["ALIPAY_PRIVATE_KEY"])
	require.NoError(t, err)
	ownPublic, err := x509.MarshalPKIXPublicKey(&private.PublicKey)
	require.NoError(t, err)
	for named, mistake := range map[string]node.Environment{
		`ALIPAY_PUBLIC_KEY .*app`:           {"ALIPAY_PUBLIC_KEY": base64.StdEncoding.EncodeToString(ownPublic)},
		`sandbox app's, but .* production`:  {"ALIPAY_ENV": "production", "ALIPAY_APP_ID": "9021000000000099"},
		`cannot be public`:                  {"TIFFIN_NOTIFY_URL": "https://tiffin.internal"},
		`TIFFIN_DATABASE_URL: .*no_such_db`: {"TIFFIN_DATABASE_URL": regexp.MustCompile(`(:\d+)/\w+`).ReplaceAllString(r.Env["TIFFIN_DATABASE_URL"], "$1/no_such_db")},
	} {
		output, verdict := examine(r, mistake, doctor.Trial{})
		assert.Error(t, <-verdict)
		assert.Regexp(t, `FAIL .*`+named, output.String())
	}
}

func payTheDoctor(r *rig.Rig, at simulator.Simulator, output *rig.Log) simulator.Trade {
	var code []string
	rig.Await(r.T, "the code", func() bool {
		require.NotContains(r.T, output.String(), "FAIL")
		code = regexp.MustCompile(`Scan this.*: (\S+)\n`).FindStringSubmatch(output.String())
		return code != nil
	})
	response, err := http.Get(code[1])
	require.NoError(r.T, err)
	require.Equal(r.T, http.StatusOK, response.StatusCode)
	var outTradeNo string
	require.NoError(r.T, r.Node.Store.Pool().QueryRow(r.T.Context(), `select out_trade_no from attempts`).Scan(&outTradeNo))
	trade, err := at.Pay(channel.Invocation{Method: payment.QR, OutTradeNo: outTradeNo, QRCode: code[1]})
	require.NoError(r.T, err)
	return trade
}

func TestTheDoctorsTrialPaysAndRefundsOneFen(t *testing.T) {
	for _, name := range []string{"alipay", "wechat"} {
		t.Run(name, func(t *testing.T) {
			r := start(t)
			at := map[string]simulator.Simulator{"alipay": r.Alipay, "wechat": r.Wechat}[name]
			output, verdict := examine(r, nil, doctor.Trial{Pay: true, Channel: name, Account: "default"})
			trade := payTheDoctor(r, at, output)
			require.NoError(t, <-verdict, output)
			assert.Regexp(t, `(?s)ok +close .*█.*ok +notification .*ok +refund `, output.String())
			assert.Len(t, callsOf(at, simulator.OpClose), 1)
			trade, _ = at.Trade(trade.OutTradeNo)
			assert.Equal(t, "0.01", trade.Refunded().String())
		})
	}
}

func TestTheDoctorsTrialSaysWhenNoNotificationComesAndStillRefunds(t *testing.T) {
	r := start(t)
	r.Alipay.SetDelivery(simulator.Delivery{Drop: true})
	output, verdict := examine(r, nil, doctor.Trial{Pay: true, Account: "default"})
	trade := payTheDoctor(r, r.Alipay, output)
	r.AwaitWhileTimePasses(2*time.Second, "the doctor to give up", func() bool { return strings.Contains(output.String(), "FAIL") })
	r.AwaitWhileTimePasses(500*time.Millisecond, "the verdict", func() bool { return len(verdict) > 0 })
	assert.Error(t, <-verdict)
	assert.Regexp(t, `(?s)FAIL +notification .*TIFFIN_NOTIFY_URL.*ok +refund `, output.String())
	trade, _ = r.Alipay.Trade(trade.OutTradeNo)
	assert.Zero(t, trade.Net())
}
