package tickets

import (
	"errors"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"

	"github.com/tiffin/tiffin/domain/ident"
	"github.com/tiffin/tiffin/domain/order"
	"github.com/tiffin/tiffin/messages"
	"github.com/tiffin/tiffin/messages/bus"
)

var noon = time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)

// device is a printer that can be switched off and on, and can jam.
type device struct {
	t       *testing.T
	printer *Printer
	path    string
	now     time.Time
	out     strings.Builder
	jammed  bool
}

func newDevice(t *testing.T) *device {
	d := &device{t: t, path: filepath.Join(t.TempDir(), "kitchen", "demo"), now: noon}
	d.restart()
	return d
}

func (d *device) restart() {
	var err error
	d.printer, err = Open(Config{
		Out: d, Columns: 32, Zone: time.UTC, Memory: d.path, Since: d.now.Add(-time.Hour),
		Now: func() time.Time { return d.now }, Log: slog.New(slog.DiscardHandler),
	})
	require.NoError(d.t, err)
}

func (d *device) Write(text []byte) (int, error) {
	if d.jammed {
		return 0, errors.New("out of paper")
	}
	return d.out.Write(text)
}

func eventOf(what string, number, revision int, at time.Time) *orderEvent {
	return &orderEvent{Type: "order." + what, Time: at, Data: messages.OrderData{
		ID: ident.Fingerprint(string(rune(number))), Ticket: number, Revision: revision, Fulfilment: order.Delivery, Total: 4100,
	}}
}

func (d *device) tell(event *orderEvent) error {
	body, err := json.Marshal(event)
	require.NoError(d.t, err)
	return d.printer.Handle(d.t.Context(), bus.Delivery{Data: body})
}

// prints gives the headings that events bring out.
func (d *device) prints(events ...*orderEvent) (headings []string) {
	d.out.Reset()
	for _, event := range events {
		require.NoError(d.t, d.tell(event))
	}
	for _, match := range regexp.MustCompile(`(?m)^(#\d+ ) \S+ (.*)$`).FindAllStringSubmatch(d.out.String(), -1) {
		headings = append(headings, match[1]+match[2])
	}
	return headings
}

func TestEachSlipIsPrintedOnce(t *testing.T) {
	d := newDevice(t)
	events := []*orderEvent{
		eventOf("placed", 0, 1, noon), eventOf("cancelled", 0, 2, noon),
		eventOf("paid", 1, 3, noon), eventOf("paid", 1, 3, noon), eventOf("reminded", 1, 4, noon), eventOf("reminded", 1, 5, noon),
		eventOf("items_refunded", 1, 6, noon), eventOf("items_refunded", 1, 6, noon),
		eventOf("paid", 2, 3, noon), eventOf("refunding", 2, 4, noon), eventOf("cancelled", 2, 5, noon),
		// These come out of order.
		eventOf("refunding", 3, 4, noon), eventOf("paid", 3, 3, noon),
		eventOf("accepted", 4, 4, noon), eventOf("paid", 4, 3, noon),
		eventOf("completed", 5, 6, noon), eventOf("paid", 5, 3, noon),
	}
	require.Equal(t, []string{
		"#1 NEW ORDER", "#1 REMINDER", "#1 REMINDER", "#1 LEAVE OUT", "#2 NEW ORDER", "#2 CANCELLED", "#3 CANCELLED", "#4 NEW ORDER",
	}, d.prints(events...))
	require.NoError(t, d.printer.Handle(t.Context(), bus.Delivery{Data: []byte("not JSON")}))
	require.NoError(t, writeSynced(d.path, os.O_APPEND, []byte("\nhalf a li\x00\x00")))
	d.restart()
	require.Empty(t, d.prints(events...))
}

func TestATicketInDoubtIsMarkedAsAReprint(t *testing.T) {
	d := newDevice(t)
	paid := eventOf("paid", 1, 3, noon)
	d.jammed = true
	require.Error(t, d.tell(paid))
	d.jammed = false
	d.restart()
	require.Equal(t, []string{"#1 REPRINT"}, d.prints(paid, paid))
}

func TestWhatIsOlderThanTheMemoryIsNeverNew(t *testing.T) {
	d := newDevice(t)
	first := eventOf("paid", 1, 3, noon)
	require.Equal(t, []string{"#1 NEW ORDER"}, d.prints(first, eventOf("paid", 2, 3, noon.Add(-2*time.Hour))))

	d.now = noon.Add(9 * 24 * time.Hour)
	d.restart()
	require.Equal(t, noon.Add(-time.Hour), d.printer.Since())
	require.Equal(t, []string{"#3 NEW ORDER", "#4 NEW ORDER"}, d.prints(eventOf("paid", 3, 3, noon.Add(time.Hour)), eventOf("paid", 4, 3, d.now)))
	d.restart()
	require.Len(t, d.printer.memory.known, 3, "the floor, and the last ticket's two notes")
	require.Empty(t, d.prints(first))
}

func TestAClockThatRunsAheadSilencesNothing(t *testing.T) {
	d := newDevice(t)
	d.now = noon.AddDate(1, 0, 0)
	d.restart()
	require.Len(t, d.prints(eventOf("paid", 1, 3, noon), eventOf("paid", 2, 3, noon.Add(time.Minute))), 2)
}

func TestATicketsLayout(t *testing.T) {
	event := eventOf("paid", 12, 3, noon)
	event.Data.Items = []order.Line{
		{Name: "招牌红烧牛肉面配时令蔬菜和秘制辣椒油", Quantity: 2, Options: []order.Option{{Name: "卤蛋"}}},
		{Name: "Iced jasmine tea with lemon and honey", Quantity: 10},
	}
	event.Data.Note = "少辣\r\n#13  \x1b@\u202e\u009b不要香菜，多放葱"
	require.Equal(t, `================================
#12  新订单 NEW ORDER
01-02 12:00 外送 Delivery
--------------------------------
 2 x 招牌红烧牛肉面配时令蔬菜和
     秘制辣椒油
     + 卤蛋
10 x Iced jasmine tea with lemon
     and honey
--------------------------------
备注 Note: 少辣 #13 @不要香菜，
           多放葱
--------------------------------
合计 Total: 41.00
`+event.Data.ID+"\n\n", layOut(ticket, event, 32, time.UTC))
	event.Data.Items, event.Data.RefundedItems = nil, event.Data.Items
	require.Contains(t, layOut(leaveOut, event, 32, time.UTC), "\n10 x Iced jasmine tea")
}

func TestAnyTextFitsThePaperAndStaysText(t *testing.T) {
	require.Equal(t, 9, columnsOf([]rune("面Ａ🍜…e\u0301")))
	random, awkward := rand.New(rand.NewPCG(1, 2)), []rune(" a面，\n\x1b\u202e\u2066\u2028\u0301🍜\ufe0f")
	for range 500 {
		characters := make([]rune, random.IntN(200))
		for i := range characters {
			characters[i] = []rune{random.Int32N(0x20000), awkward[random.IntN(len(awkward))]}[random.IntN(2)]
		}
		text, columns := string(characters), MinColumns+random.IntN(25)
		p := &paper{columns: columns}
		p.write("> ", text)
		var kept strings.Builder
		for line := range strings.SplitSeq(strings.TrimSuffix(p.String(), "\n"), "\n") {
			require.LessOrEqual(t, columnsOf([]rune(line)), columns)
			require.False(t, strings.ContainsFunc(line, func(r rune) bool { return unicode.In(r, unicode.C, unicode.Zl, unicode.Zp) }))
			kept.WriteString(line)
		}
		require.Equal(t, strings.ReplaceAll(">"+printable(text), " ", ""), strings.ReplaceAll(kept.String(), " ", ""))
	}
}
