package workload

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
)

// vocabulary is made-up words, each as often as Zipf's law has it, so that their text compresses like prose.
type vocabulary []string

func newVocabulary() vocabulary {
	const distinct, slots = 30_000, 1 << 17
	random := rand.New(rand.NewPCG(0, 0))
	words := make([]string, distinct)
	for rank := range words {
		var word []byte
		for length := 2 + int(math.Log2(float64(rank+1))*0.4) + random.IntN(3); len(word) < length; {
			letters := [...]string{"tnshrdlcmwfgypbvktnsr", "eaoiueaoe"}[(len(word)+rank)%2]
			word = append(word, letters[random.IntN(len(letters))])
		}
		words[rank] = string(word)
	}
	table := make(vocabulary, slots)
	for i := range table {
		table[i] = words[int(math.Pow(distinct, float64(i)/slots))-1]
	}
	return table
}

// compose writes words, each followed by one of the joints, as the inside of a JSON string.
func (g *generator) compose(average int, joints []string) string {
	var text strings.Builder
	size := int(g.around(int64(average)))
	text.Grow(size + 32)
	for text.Len() < size {
		text.WriteString(pick(g, g.words))
		if g.chance(50) {
			text.WriteString(" " + strconv.Itoa(g.random.IntN(2000)))
		}
		text.WriteString(pick(g, joints))
	}
	return text.String()
}

var (
	proseJoints = []string{" ", " ", " ", " ", " ", " ", " ", " ", " ", " ", " ", " ", " ", " ", ", ", ". "}
	codeJoints  = []string{" ", " ", " ", ".", "(", ", ", " = ", `)\n\t`, ` {\n\t\t`, `\n\t}\n\t`, `(\"`, `\")\n\t`, "_"}
)

func (g *generator) prose(average int) string { return g.compose(average, proseJoints) }

func (g *generator) toolOutput() string {
	if g.Code {
		return g.compose(g.Result, codeJoints)
	}
	return g.prose(g.Result)
}

func (g *generator) systemPrompt(agent string) string {
	if g.systems == nil {
		g.systems = map[string]string{}
	}
	if g.systems[agent] == "" {
		g.systems[agent] = g.prose(g.System)
	}
	return g.systems[agent]
}
