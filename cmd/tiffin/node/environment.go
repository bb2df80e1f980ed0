package node

import (
	"fmt"
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"
	"github.com/alecthomas/kong"
	"github.com/joho/godotenv"
	"github.com/xhit/go-str2duration/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Environment holds settings by the names of their variables.
type Environment map[string]string

var (
	onlyAComment = regexp.MustCompile(`(?m)^([\w \t]+=)[ \t]+#.*$`)
	quoted       = regexp.MustCompile(`(?s)^(?:"([^"]*)"|'([^']*)'|“(.*)”)$`)
)

// ReadEnvFile reads a file of NAME=value lines. A $ in a value is just a $.
func ReadEnvFile(path string) (Environment, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	// Left to itself, the parser would silently change a password: it expands
	// $NAME, and takes the comment after an empty value for the value.
	const dollar = "\uE000"
	text = strings.NewReplacer("$", dollar, "\r\n", "\n", "\r", "\n").Replace(text)
	values, err := godotenv.Unmarshal(onlyAComment.ReplaceAllString(text, "$1"))
	if _, nameless := values[""]; err != nil || nameless {
		// The parser's error quotes the file, keys and all.
		return nil, fmt.Errorf("%s has a line that is not NAME=value: put a value of several lines in double quotes", path)
	}
	for name, value := range values {
		values[name] = strings.ReplaceAll(value, dollar, "$")
	}
	return values, nil
}

// WriteFile replaces a file in one step, in a form that a shell can source too.
func (e Environment) WriteFile(path string) error {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(e)) {
		value, quote := e[name], "'"
		if strings.Contains(value, quote) {
			quote = `"`
		}
		fmt.Fprintf(&text, "export %s=%s%s%[2]s\n", name, quote, value)
	}
	if err := os.WriteFile(path+".new", []byte(text.String()), 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

func readText(path string) (string, error) {
	content, err := os.ReadFile(path)
	if err == nil {
		content, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	}
	return string(content), err
}

// bare drops the spaces and quotes around a value, which `docker --env-file` and `kubectl --from-env-file` keep.
func (e Environment) bare(name string) string {
	return quoted.ReplaceAllString(strings.TrimSpace(e[name]), "$1$2$3")
}

// lookup gives a setting. A secret may come from the file that <name>_FILE names.
func (e Environment) lookup(name string, secret bool) (string, error) {
	value, path := e.bare(name), e.bare(name+"_FILE")
	switch {
	case value == "" && path == "":
		return "", e.checkSpelling(name)
	case path == "":
		return value, nil
	case !secret:
		return "", fmt.Errorf("%[1]s_FILE: only a secret is read from a file, so set %[1]s", name)
	case value != "":
		return "", fmt.Errorf("%[1]s and %[1]s_FILE cannot both be set", name)
	}
	text, err := readText(path)
	if err != nil {
		return "", fmt.Errorf("%s_FILE: %w", name, err)
	}
	if value = strings.TrimSpace(text); value == "" {
		return "", fmt.Errorf("%s_FILE: %s is empty", name, path)
	}
	return value, nil
}

// checkSpelling keeps a slip in the name of a setting from silently leaving it at its default.
func (e Environment) checkSpelling(unset string) error {
	const slips = 2 // The names of any two settings differ by more.
	if !strings.HasPrefix(unset, "TIFFIN_") {
		return nil // A name such as WECHAT_APPID may be another program's.
	}
	for name := range e {
		for _, meant := range []string{unset, unset + "_FILE"} {
			if e.bare(name) != "" && levenshtein.ComputeDistance(strings.ToUpper(name), meant) <= slips {
				return fmt.Errorf("%s is not a setting, but %s is", name, meant)
			}
		}
	}
	return nil
}

// Options makes a command line take each flag that it is not given from this
// environment, and from nowhere else.
func (e Environment) Options() []kong.Option {
	hideProcessEnvironment := kong.PostBuild(func(k *kong.Kong) error {
		return kong.Visit(k.Model, func(visited kong.Visitable, next kong.Next) error {
			if flag, ok := visited.(*kong.Flag); ok && len(flag.Envs) > 0 {
				flag.Help += " [" + flag.Envs[0] + "]"
				flag.Tag.Envs = nil
			}
			return next(nil)
		})
	})
	resolve := kong.ResolverFunc(func(_ *kong.Context, _ *kong.Path, flag *kong.Flag) (any, error) {
		name := flag.Tag.Get("env")
		if name == "" {
			return nil, nil
		}
		value, err := e.lookup(name, flag.Tag.Has("secret"))
		if err != nil || value == "" {
			return nil, err
		}
		// Trying the value here lets the error name the variable, and not the flag.
		trial := reflect.New(flag.Target.Type()).Elem()
		if err := flag.Mapper.Decode(&kong.DecodeContext{Value: flag.Value, Scan: kong.ScanAsType(kong.FlagValueToken, value)}, trial); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		return value, nil
	})
	return []kong.Option{hideProcessEnvironment, kong.Resolvers(resolve), kong.TypeMapper(reflect.TypeFor[time.Duration](), kong.MapperFunc(readDuration))}
}

// readDuration takes days and weeks too.
func readDuration(ctx *kong.DecodeContext, target reflect.Value) error {
	var text string
	if err := ctx.Scan.PopValueInto("duration", &text); err != nil {
		return err
	}
	duration, err := str2duration.ParseDuration(text)
	if err != nil {
		return fmt.Errorf("expected a duration such as 90s, 15m, 72h or 30d, but got %q", text)
	}
	target.SetInt(int64(duration))
	return nil
}

// Settings reads a node's settings from the environment alone.
func (e Environment) Settings() (settings Settings, err error) {
	parser, err := kong.New(&settings, e.Options()...)
	if err == nil {
		_, err = parser.Parse(nil)
	}
	return settings, err
}
