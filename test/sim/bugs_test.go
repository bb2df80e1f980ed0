package sim

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"
)

var plant = flag.Bool("plant", false, "rebuild the simulation with each planted bug, and see it caught")

// bugs are edits to the product's source. Each must end the simulation with a violation that matches caught.
var bugs = []struct{ name, file, right, wrong, caught string }{
	{
		"a second success is kept too", "domain/payment/observe.go",
		"p.Status == Pending && !p.CloseRequested && inTime", "p.Status != Closed && !p.CloseRequested && inTime", "I3 payment",
	},
	{
		"open refunds reserve nothing", "domain/payment/refund.go",
		"remaining := p.Books(kept).Remaining();", "remaining := p.Books(kept).Remaining() + p.Books(kept).Open;", "I5 payment|is owed",
	},
	{
		"late money is ignored", "domain/payment/observe.go",
		"fact.State == TradePaid && a.Status != Received:", "fact.State == TradePaid && a.Live():", "I8: the payment|books: trade",
	},
	{
		"a refund fails while a try may still land", "domain/payment/refund_calls.go",
		"r.DoubtedAt.Add(RequestLifetime)", "r.DoubtedAt", "took effect after it had become",
	},
	{
		"an absent trade is never rechecked", "domain/payment/watch.go",
		"a.Rechecks = len(recheckWaits)", "a.Rechecks = 0", "books: trade",
	},
	{
		"an order is cancelled before its money is back", "domain/order/cancellation.go",
		"case o.Payment.Held > 0:", "case o.Payment.Held > 0 && o.Payment.Refunded == 0:", "I6 payment",
	},
	{
		"the deadline closes the payment with no query", "domain/payment/closing.go",
		"p.DeadlinePassed = true\n\t\tp.queryLive(at)", "p.DeadlinePassed = true\n\t\tp.requestClose(at)", "was paid in time",
	},
	{
		"an actor's memory is trusted", "actors/entities.go",
		"checkErr != nil || stored != reply.Revision", "checkErr != nil || stored < reply.Revision", "I8: a read|spins",
	},
	{
		"a void is left to the nudge", "persistence/change.go",
		"o.AwaitsVoid() && !was.AwaitsVoid() || ", "", "I7 order",
	},
	{
		"an order trusts a forecast", "persistence/change.go",
		"Premise: command.Foretell, ", "", "I6 (order|payment)",
	},
}

// TestPlantedBugs always checks that each bug still fits the source. Only -plant pays for the builds.
func TestPlantedBugs(t *testing.T) {
	for _, bug := range bugs {
		t.Run(bug.name, func(t *testing.T) {
			file, err := filepath.Abs(filepath.Join("..", "..", bug.file))
			require.NoError(t, err)
			source, err := os.ReadFile(file)
			require.NoError(t, err)
			require.Equal(t, 1, strings.Count(string(source), bug.right), "%s no longer has one %q", bug.file, bug.right)
			if *plant {
				output := simulateWith(t, file, strings.Replace(string(source), bug.right, bug.wrong, 1))
				found := regexp.MustCompile(`seed \d+, at .*`).FindString(output)
				require.Regexp(t, bug.caught, found, output)
				t.Log(found)
			}
		})
	}
}

// simulateWith runs the simulation with one file's source replaced, and expects it to fail.
func simulateWith(t *testing.T, file, source string) string {
	dir := t.TempDir()
	edited, overlay := filepath.Join(dir, "edited.go"), filepath.Join(dir, "overlay.json")
	replacements, err := json.Marshal(map[string]map[string]string{"Replace": {file: edited}})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(edited, []byte(source), 0o600))
	require.NoError(t, os.WriteFile(overlay, replacements, 0o600))
	output, err := exec.CommandContext(t.Context(),
		"go", "test", "-overlay", overlay, "-vet=off", "-run", "TestSimulation", ".", "-orders", "100000").CombinedOutput()
	require.Error(t, err, "the bug was not caught")
	return string(output)
}
