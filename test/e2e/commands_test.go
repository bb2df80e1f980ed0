package e2e

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiffin/tiffin/cmd/tiffin/node"
	"github.com/tiffin/tiffin/test/ports"
	"github.com/tiffin/tiffin/test/rig"
)

func TestDevRunsTheDemoStopsOnCtrlCAndKeepsItsData(t *testing.T) {
	t.Parallel()
	settings := node.Environment{
		"TIFFIN_DATA_DIR": t.TempDir(), "TIFFIN_LISTEN": "127.0.0.1:0",
		// Settings meant for production are left alone.
		"ALIPAY_ENV": "production", "ALIPAY_APP_ID": "not even an id", "TIFFIN_DATABASE_URL": "postgres://127.0.0.1:1/real",
		"TIFFIN_ADMIN_PASSWORD": "the-real-password", "TIFFIN_NATS_SUBSCRIBER_PASSWORD": "the-real-subscriber", "TIFFIN_JWT_SECRET": "the-real-secret",
	}
	output, code := rig.Run(t, settings, "demo")
	assert.Equal(t, 1, code)
	assert.Contains(t, output, "no `tiffin dev` is running")

	welcome := regexp.MustCompile(`(?s)(http://\S+)/shop.*nats://\S+@(\S+).*Customer token +(\S+).*curl `)
	dev := rig.Launch(t, settings, "dev")
	first := dev.AwaitOutput(welcome)
	told, err := os.ReadFile(filepath.Join(settings["TIFFIN_DATA_DIR"], "dev", "env"))
	require.NoError(t, err)
	assert.NotContains(t, dev.Output.String()+string(told), "the-real-")
	output, code = rig.Run(t, settings, "demo")
	require.Zero(t, code, output)
	assert.Regexp(t, `(?s)order.placed.*payment.succeeded.*order.completed.*COMPLETED.*refund.succeeded.*order.cancelled.*CANCELLED: 37.00 paid, 37.00 refunded`, output)
	for _, command := range []string{"audit", "cluster status", "doctor"} {
		output, code = rig.Run(t, node.Environment{"TIFFIN_DATA_DIR": settings["TIFFIN_DATA_DIR"]}, strings.Fields(command)...)
		assert.Zero(t, code, output)
	}
	dev.Signal(os.Interrupt)
	require.Zero(t, dev.Wait())

	// The kernel may give the first run's NATS port to anyone now, so a reserved one takes its place.
	keptPath, natsAddress := filepath.Join(settings["TIFFIN_DATA_DIR"], "dev", "kept"), ports.ReserveAddress()
	kept, err := node.ReadEnvFile(keptPath)
	require.NoError(t, err)
	assert.Equal(t, first[2], kept["nats"])
	kept["nats"] = natsAddress
	require.NoError(t, kept.WriteFile(keptPath))

	settings["TIFFIN_DATABASE_URL"], settings["TIFFIN_JWT_SECRET"], settings["TIFFIN_ADMIN_PASSWORD"] = "", "", "chosen-later"
	dev = rig.Launch(t, settings, "dev")
	again := dev.AwaitOutput(welcome)
	assert.Equal(t, natsAddress, again[2], "subscribers find NATS where it was")
	rig.Caller{T: t}.At(again[1]).Post("/sessions", object{"username": "admin", "password": "chosen-later"}).Is(http.StatusCreated)
	customer := rig.Caller{T: t}.At(again[1]).With(first[3])
	assert.Regexp(t, `CANCELLED.*COMPLETED`, string(customer.Get("/orders").Body))
	dev.Signal(os.Interrupt)
	require.Zero(t, dev.Wait())

	squatter, err := net.Listen("tcp", natsAddress)
	require.NoError(t, err)
	defer squatter.Close()
	assert.NotEqual(t, natsAddress, rig.Launch(t, settings, "dev").AwaitOutput(welcome)[2], "unless that port is taken")
}

func TestABadSettingStopsTheStartAndIsNamed(t *testing.T) {
	t.Parallel()
	r := rig.Prepare(t)
	for _, bad := range [][2]string{
		{"TIFFIN_DATABASE_URL", ""}, {"TIFFIN_DATABASE_URL", "postgres://user:hunter2@[broken"}, {"TIFFIN_PAY_WINDOW", "15"},
		{"TIFFIN_LISTEN", "8080"}, {"TIFFIN_PUBLIC_URL", "http://shop.example"}, {"TIFFIN_JWT_SECRET", "hunter2"},
		{"TIFFIN_ADMIN_PASSWORD", "hunter2"}, {"TIFFIN_CORS_ORIGINS", "*"}, {"TIFFIN_TRUSTED_PROXIES", "everyone"},
		{"TIFFIN_NATS_LISTEN", "127.0.0.1:0"}, {"TIFFIN_ACCOUNTS_FILE", "missing.yaml"}, {"TIFFIN_JWT_SECRET_FILE", "also-given"},
		{"ALIPAY_ENV", ""}, {"ALIPAY_PRIVATE_KEY", "hunter2"}, {"ALIPAY_GATEWAY", "127.0.0.1:1/gateway.do"},
	} {
		settings := maps.Clone(r.Env)
		settings[bad[0]] = bad[1]
		output, code := rig.Run(t, settings, "serve")
		assert.Equal(t, 1, code, bad)
		assert.Regexp(t, `(?m)^tiffin: .*`+bad[0], output)
		assert.NotContains(t, output, "hunter2")
	}
}

func TestAnEnvFileWorksAsPeopleSaveIt(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	write := func(name, text string) string {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
		return filepath.Join(dir, name)
	}
	environment, err := node.ReadEnvFile(write(".env", "\ufeffTIFFIN_ADMIN_PASSWORD=pa$$WORD${HOME}\r\n# a comment\r\n"+
		"export TIFFIN_PAY_WINDOW = \"20m\" # and another\r\nTIFFIN_CLOSE_GRACE=\r\nALIPAY_PRIVATE_KEY=\"one\r\ntwo\"\r\n"+
		"TIFFIN_JWT_SECRET_FILE="+write("secret", "\ufeff from a file \r\n")))
	require.NoError(t, err)
	settings, err := environment.Settings()
	require.NoError(t, err)
	assert.Equal(t, []string{"pa$$WORD${HOME}", "20m0s", "2m0s", "one\ntwo", "from a file"},
		[]string{settings.AdminPassword, settings.PayWindow.String(), settings.CloseGrace.String(), settings.Alipay.PrivateKey, settings.JWTSecret})

	_, err = node.ReadEnvFile(write("unquoted", "ALIPAY_PRIVATE_KEY=-----BEGIN KEY-----\nhunter2+/\n-----END KEY-----\n"))
	assert.ErrorContains(t, err, "double quotes")
	assert.NotContains(t, err.Error(), "hunter2")
}

func TestASettingMeansWhatWasMeantOrIsRefused(t *testing.T) {
	t.Parallel()
	read := func(text string) (node.Settings, error) {
		path := filepath.Join(t.TempDir(), ".env")
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		environment, err := node.ReadEnvFile(path)
		require.NoError(t, err)
		settings, err := environment.Settings()
		return settings, cmp.Or(err, settings.Check())
	}
	for text, password := range map[string]string{
		"TIFFIN_ADMIN_PASSWORD=   # choose one later\n": "",
		"TIFFIN_ADMIN_PASSWORD=#1-in-town\n":            "#1-in-town",
		"# A comment\rTIFFIN_ADMIN_PASSWORD=pass\r":     "pass",
		"TIFFIN_ADMIN_PASSWORD=“pass”":                  "pass",
		`TIFFIN_ADMIN_PASSWORD='"pass"'`:                "pass",
		"WECHAT_APPID=another-programs":                 "",
	} {
		settings, err := read(text)
		require.NoError(t, err, text)
		assert.Equal(t, password, settings.AdminPassword, text)
	}
	for text, complaint := range map[string]string{
		"TIFFIN_JWT_ISUER=app":          "TIFFIN_JWT_ISUER is not a setting, but TIFFIN_JWT_ISSUER is",
		"tiffin_database_uri_file=url":  "but TIFFIN_DATABASE_URL_FILE is",
		"TIFFIN_JWT_ISSUER_FILE=issuer": "only a secret is read from a file",
	} {
		_, err := read(text)
		assert.ErrorContains(t, err, complaint)
	}
	for _, name := range variablesOf(reflect.TypeFor[node.Settings]()) {
		_, err := node.Environment{name: "1"}.Settings()
		assert.NotContains(t, fmt.Sprint(err), "is not a setting", "%s is taken for a slip", name)
	}
}

func TestASettingThatSuitsOnlyATestIsDoubted(t *testing.T) {
	t.Parallel()
	for name, value := range map[string]string{
		"TIFFIN_PAY_WINDOW": "1m", "TIFFIN_JWKS_URL": "https://127.0.0.1/keys", "TIFFIN_NATS_SUBSCRIBER_PASSWORD": "short",
		"TIFFIN_PUBLIC_URL": "https://pay.example",
	} {
		settings, err := node.Environment{name: value}.Settings()
		require.NoError(t, cmp.Or(err, settings.Check()))
		require.Len(t, settings.Doubts(), 1)
		assert.Contains(t, settings.Doubts()[0], name)
	}
}

func TestALostPasswordIsResetWithTheSettingsInANamedFile(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, node.Environment{"TIFFIN_ADMIN_PASSWORD": "since-forgotten"})
	file := filepath.Join(t.TempDir(), "tiffin.env")
	require.NoError(t, r.Env.WriteFile(file))
	password, code := rig.Run(t, nil, "reset-password", "--env-file", file)
	require.Zero(t, code, password)
	r.Anyone.Post("/sessions", object{"username": "admin", "password": "since-forgotten"}).Is(http.StatusUnauthorized)
	r.Anyone.Post("/sessions", object{"username": "admin", "password": strings.TrimSpace(password)}).Is(http.StatusCreated)

	for complaint, args := range map[string][]string{
		`"nobody"`:     {"reset-password", "--env-file", file, "--username", "nobody"},
		"no such file": {"audit", "--env-file", file + ".typo"},
		"more than 0s": {"events", "replay", "--env-file", file, "--since=-1h"},
	} {
		output, code := rig.Run(t, nil, args...)
		assert.Equal(t, 1, code, args)
		assert.Contains(t, output, complaint)
	}
}

func TestAnotherProgramsDotEnvStopsNeitherHelpNorTheVersion(t *testing.T) {
	t.Parallel()
	broken, python := t.TempDir(), t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(broken, ".env"), []byte("[section]\n"), 0o600))
	require.NoError(t, os.Mkdir(filepath.Join(python, ".env"), 0o700))
	for _, try := range []struct{ dir, command, says string }{
		{broken, "--help", "Usage: tiffin"}, {broken, "version", `tiffin .* \(go1`}, {broken, "audit", "not NAME=value"},
		{python, "audit", "TIFFIN_DATABASE_URL is not set"},
	} {
		tiffin := exec.CommandContext(t.Context(), rig.Binary(t), try.command)
		tiffin.Dir, tiffin.Env = try.dir, []string{"GORACE=atexit_sleep_ms=0"}
		output, _ := tiffin.CombinedOutput()
		assert.Regexp(t, try.says, string(output))
	}
}
