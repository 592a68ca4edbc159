//go:build chaos

package chaos

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"spanledger/internal/teststack"
	"spanledger/internal/tracetest"
)

const (
	writeErrors = "spanledger_write_errors_total"
	// sendTime is the least time over which a fault's share of the traffic is spread.
	sendTime = 2 * time.Second
)

func TestFaultsThroughKafkaChangeNoNumber(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.addKafka()
	s := newStorm(r)
	s.run(fault{"kill the broker", s.killBroker})
}

func TestFaultsWithDirectOTLPChangeNoNumber(t *testing.T) {
	t.Parallel()
	newStorm(newRig(t)).run()
}

// storm is three ingesters under steady traffic.
type storm struct {
	*rig
	scale
	random    *rand.Rand
	ingesters []*teststack.Service
	// repeat is a request of the present share.
	repeat []byte
}

// fault breaks something, and mends it again.
type fault struct {
	name   string
	strike func()
}

func newStorm(r *rig) *storm {
	s := &storm{rig: r, scale: currentScale(), random: rand.New(rand.NewPCG(*seed, 2))}
	for range 3 {
		s.ingesters = append(s.ingesters, r.start("ingester", ""))
	}
	return s
}

// run gives each fault its own share of the traffic, so that none strikes an idle system.
func (s *storm) run(own ...fault) {
	began, traffic := time.Now(), teststack.Generate(s.t, *seed, s.spans)
	faults, sender := s.schedule(own), &teststack.Sender{To: s.ingesters}
	for i, f := range faults {
		share := traffic.Requests[i*len(traffic.Requests)/len(faults) : (i+1)*len(traffic.Requests)/len(faults)]
		s.repeat = share[0]
		sent := make(chan error, 1)
		go func() { sent <- sender.Send(s.t.Context(), share, sendTime) }()
		time.Sleep(time.Duration((0.1 + 0.3*s.random.Float64()) * float64(sendTime)))
		s.t.Logf("%4.0fs %s", time.Since(began).Seconds(), f.name)
		f.strike()
		must(s.t, <-sent)
	}
	s.verify(traffic)
	s.t.Logf("seed %d: %d spans of %d runs are exact after %d faults and %d repeated requests, in %s",
		*seed, traffic.AllSpans, traffic.Traces, len(faults), sender.Retries.Load(), time.Since(began).Round(time.Second))
}

func (s *storm) schedule(own []fault) (faults []fault) {
	for range s.rounds {
		faults = append(append(faults, own...),
			fault{"kill an ingester", s.killIngester}, fault{"stop and start an ingester", s.rebalance},
			fault{"kill ClickHouse", s.killClickHouse}, fault{"cut inserts short", s.cutInserts},
			fault{"lose ClickHouse's answers", s.loseAnswers}, fault{"refuse inserts, then kill an ingester", s.failInserts})
	}
	s.random.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
	return faults
}

func (s *storm) verify(traffic teststack.Traffic) {
	api := s.start("api", "")
	if s.kafka != nil {
		teststack.Eventually(s.t, func() error {
			lag, err := s.kafka.Lag(s.t.Context(), "spanledger", "otlp_spans")
			if lag > 0 {
				return fmt.Errorf("%d records are not committed", lag)
			}
			return err
		})
	}
	// What is acknowledged or committed is visible, so there is nothing more to wait for.
	must(s.t, api.Exact(traffic.Totals))
	tracetest.RollUp(s.t, s.conn)
	must(s.t, api.Exact(traffic.Totals))
	for _, check := range []struct {
		query string
		want  int64
	}{
		{"SELECT uniqExact(trace_id, span_id) FROM spans", traffic.Spans},
		{"SELECT uniqExact(span) FROM held_spans ARRAY JOIN held.span AS span WHERE trace_id NOT IN (SELECT trace_id FROM traces)", traffic.AllSpans - traffic.Spans},
		{"SELECT count() FROM rejections", 0},
		{"SELECT uniqExact(trace_id) FROM contents", traffic.Traces},
	} {
		if got := teststack.Count(s.t, s.conn, check.query); got != uint64(check.want) {
			s.t.Errorf("%s gives %d, not %d", check.query, got, check.want)
		}
	}
	for _, ingester := range s.ingesters {
		must(s.t, ingester.Stop())
	}
}

func (s *storm) anyIngester() *teststack.Service { return s.ingesters[s.random.IntN(len(s.ingesters))] }

func (s *storm) killIngester() {
	ingester := s.anyIngester()
	ingester.Kill()
	ingester.Restart()
}

// rebalance makes the group lose a member and gain one.
func (s *storm) rebalance() {
	ingester := s.anyIngester()
	must(s.t, ingester.Stop())
	ingester.Restart()
}

func (s *storm) killClickHouse() {
	s.clickhouse.Kill()
	s.clickhouse.Restart()
}

func (s *storm) killBroker() {
	s.kafka.Kill()
	must(s.t, s.kafka.Restart(s.t.Context()))
}

// cutInserts closes each connection once it has carried a part of a block.
func (s *storm) cutInserts() { s.poison("upstream", 2000+s.random.IntN(4000)) }

// loseAnswers lets inserts through, and closes connections before the writer hears of it.
func (s *storm) loseAnswers() { s.poison("downstream", 1000+s.random.IntN(2000)) }

func (s *storm) poison(stream string, bytes int) {
	failed := s.failedWrites()
	toxic := fmt.Sprintf(`{"name": "cut", "type": "limit_data", "stream": %q, "attributes": {"bytes": %d}}`, stream, bytes)
	_, err := s.proxy.Toxics.AddToxicJson(strings.NewReader(toxic))
	must(s.t, err)
	s.awaitFailedWrite(failed)
	time.Sleep(sendTime / 2)
	must(s.t, s.proxy.Toxics.RemoveToxic(s.t.Context(), "cut"))
}

// failInserts stops every batch at one step, and kills an ingester there with its batch half written.
func (s *storm) failInserts() {
	tables := []string{"spans", "contents", "fragments", "hour_marks", "traces"}
	failed := s.failedWrites()
	accept := s.refuseInserts(tables[s.random.IntN(len(tables))])
	s.awaitFailedWrite(failed)
	time.Sleep(s.refusal)
	s.refusal = sendTime
	victim := s.anyIngester()
	victim.Kill()
	accept()
	victim.Restart()
}

func (s *storm) failedWrites() (sum float64) {
	for _, ingester := range s.ingesters {
		sum += ingester.Metric(writeErrors)
	}
	return sum
}

// awaitFailedWrite holds a fault until it has bitten. It sends a request again, in case the traffic has passed.
func (s *storm) awaitFailedWrite(before float64) {
	teststack.Eventually(s.t, func() error {
		if s.failedWrites() > before {
			return nil
		}
		ctx, cancel := context.WithTimeout(s.t.Context(), time.Second)
		defer cancel()
		return errors.Join(errors.New("no write has failed"), teststack.Post(ctx, s.ingesters[0].OTLP, s.repeat))
	})
}
