// Checks with Porcupine that the history on standard input, one operation a line, is linearizable.
// It prints the rows for which it is not, and then exits with 1.
package main

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"time"

	"github.com/anishathalye/porcupine"
)

// A row holds one number, which is 0 at first.
type operation struct {
	Row      string
	Kind     string // get, put, increment or swap
	Value    int64  // what is put, added or swapped in
	Expected int64  // by a swap
	Result   *int64 // what was read, the sum, or 1 if it wrote; null if the outcome is unknown
	Start    int64
	End      int64
}

func step(state, input, _ interface{}) (bool, interface{}) {
	held, op := state.(int64), input.(operation)
	var result int64
	switch op.Kind {
	case "get":
		result = held
	case "increment":
		held += op.Value
		result = held
	case "put", "swap":
		if op.Kind == "put" || held == op.Expected {
			held, result = op.Value, 1
		}
	default:
		log.Panicf("no operation is named %q", op.Kind)
	}
	return op.Result == nil || *op.Result == result, held
}

func main() {
	histories := map[string][]porcupine.Operation{}
	for lines := json.NewDecoder(os.Stdin); ; {
		var op operation
		if err := lines.Decode(&op); err == io.EOF {
			break
		} else if err != nil {
			log.Panic(err)
		}
		if op.Result == nil {
			op.End = math.MaxInt64 // it may take effect at any later time; after all others is as good as never
		}
		histories[op.Row] = append(histories[op.Row], porcupine.Operation{Input: op, Call: op.Start, Return: op.End})
	}
	model := porcupine.Model{Init: func() interface{} { return int64(0) }, Step: step}
	status := 0
	for row, history := range histories {
		if verdict := porcupine.CheckOperationsTimeout(model, history, time.Minute); verdict != porcupine.Ok {
			fmt.Println(row, verdict)
			status = 1
		}
	}
	os.Exit(status)
}
