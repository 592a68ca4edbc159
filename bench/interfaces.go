package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"go.opentelemetry.io/collector/pdata/ptrace"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/types/known/emptypb"

	"spanledger/internal/testrig"
	"spanledger/internal/workload"
)

const interfaceDatabase = "spanledger_interfaces"

// interfaces times the other ways in, at two sizes. Wall time includes the sender, which shares the cores.
func (r *rig) interfaces(ctx context.Context) error {
	table("Other interfaces, on chat traffic", "Interface", "Spans", "Wall time", "Spans per CPU-second (own + ClickHouse CPU)", "Peak memory")
	for _, spans := range []float64{30_000, 300_000} {
		plan := workload.Plan{Shape: workload.Chat, Seed: r.Seed, Spans: int64(spans * r.Scale), Start: r.began.Add(-time.Hour)}
		for _, way := range []struct {
			name string
			run  func(context.Context, workload.Plan) (cost, error)
		}{
			{"OTLP/HTTP, protobuf", r.overOTLP(protobufExporter)}, {"OTLP/HTTP, JSON", r.overOTLP(jsonExporter)},
			{"OTLP/gRPC", r.overOTLP(grpcExporter)}, {"import, JSON lines", r.importFile}, {"reprice", r.reprice},
		} {
			used, err := way.run(ctx, plan)
			if err != nil {
				return fmt.Errorf("%s: %w", way.name, err)
			}
			row(way.name, thousands(float64(plan.Spans)), fmt.Sprintf("%.1f s", used.wall.Seconds()), used.describe(plan.Spans), megabytes(used.peakBytes))
		}
	}
	return r.drop(ctx, interfaceDatabase)
}

type exporter func(service) func(context.Context, []byte) error

func protobufExporter(s service) func(context.Context, []byte) error {
	return post(s.otlpHTTP, protobufType)
}

func jsonExporter(s service) func(context.Context, []byte) error {
	return func(ctx context.Context, request []byte) error {
		text, err := asJSON(request)
		if err != nil {
			return err
		}
		return post(s.otlpHTTP, "application/json")(ctx, text)
	}
}

func grpcExporter(s service) func(context.Context, []byte) error {
	conn, err := grpc.NewClient(s.otlpGRPC, grpc.WithTransportCredentials(insecure.NewCredentials()))
	return func(ctx context.Context, request []byte) error {
		if err != nil {
			return err
		}
		// An empty message sends its unknown fields as they are.
		var message emptypb.Empty
		message.ProtoReflect().SetUnknown(request)
		return conn.Invoke(ctx, "/opentelemetry.proto.collector.trace.v1.TraceService/Export", &message, &emptypb.Empty{})
	}
}

// asJSON encodes as the Collector does.
func asJSON(request []byte) ([]byte, error) {
	traces, err := new(ptrace.ProtoUnmarshaler).UnmarshalTraces(request)
	if err != nil {
		return nil, err
	}
	return new(ptrace.JSONMarshaler).MarshalTraces(traces)
}

func (r *rig) overOTLP(export exporter) func(context.Context, workload.Plan) (cost, error) {
	return func(ctx context.Context, plan workload.Plan) (cost, error) {
		if err := r.drop(ctx, interfaceDatabase); err != nil {
			return cost{}, err
		}
		var ingester service
		var totals workload.Totals
		used, err := r.measure(ctx, func() (_ *testrig.Process, err error) {
			ingester, err = r.start(ctx, "ingester", interfaceDatabase, nil)
			return ingester.Process, err
		}, func() (err error) {
			totals, err = send(ctx, plan, export(ingester))
			return err
		}, nil)
		if err != nil {
			return used, err
		}
		return used, r.checkTotals(ctx, interfaceDatabase, plan.Start, r.began, totals)
	}
}

func (r *rig) importFile(ctx context.Context, plan workload.Plan) (cost, error) {
	file, err := os.Create(filepath.Join(r.scratch, "spans.jsonl"))
	if err != nil {
		return cost{}, err
	}
	lines := bufio.NewWriter(file)
	totals, err := eachRequest(plan, func(request []byte) error {
		text, err := asJSON(request)
		if err == nil {
			_, err = lines.Write(append(text, '\n'))
		}
		return err
	})
	if err := errors.Join(err, lines.Flush(), file.Close(), r.drop(ctx, interfaceDatabase)); err != nil {
		return cost{}, err
	}
	used, err := r.command(ctx, "import", file.Name())
	if err != nil {
		return used, err
	}
	return used, r.checkTotals(ctx, interfaceDatabase, plan.Start, r.began, totals)
}

// reprice changes the cost of every model call that importFile left.
func (r *rig) reprice(ctx context.Context, _ workload.Plan) (cost, error) {
	prices := filepath.Join(r.scratch, "prices.yaml")
	if err := os.WriteFile(prices, []byte("discounts: [{provider: openai, percent: 10}, {provider: anthropic, percent: 10}]\n"), 0o600); err != nil {
		return cost{}, err
	}
	return r.command(ctx, "reprice", "--from", "now-1d", "--prices", prices)
}

func (r *rig) command(ctx context.Context, args ...string) (cost, error) {
	before, err := usageOf(r.engine.PID())
	if err != nil {
		return cost{}, err
	}
	command := exec.CommandContext(ctx, filepath.Join(r.scratch, "spanledger"), append(args, "--clickhouse", r.dsn(interfaceDatabase))...)
	used, err := runToEnd(command)
	if err != nil {
		return used, err
	}
	if err := r.awaitMerges(ctx); err != nil {
		return used, err
	}
	after, err := usageOf(r.engine.PID())
	used.clickHouseSeconds = after.cpuSeconds - before.cpuSeconds
	return used, err
}

// runToEnd samples the command's peak memory while it runs, since the figure at its exit includes that of its parent.
func runToEnd(command *exec.Cmd) (used cost, err error) {
	var output bytes.Buffer
	command.Stdout, command.Stderr = &output, &output
	began := time.Now()
	if err := command.Start(); err != nil {
		return used, err
	}
	ended := make(chan error)
	go func() { ended <- command.Wait() }()
	for {
		select {
		case err := <-ended:
			if err != nil {
				return used, fmt.Errorf("%w: %s", err, &output)
			}
			used.wall, used.cpuSeconds = time.Since(began), (command.ProcessState.UserTime() + command.ProcessState.SystemTime()).Seconds()
			return used, nil
		case <-time.After(20 * time.Millisecond):
			if now, err := usageOf(command.Process.Pid); err == nil {
				used.peakBytes = max(used.peakBytes, now.peakBytes)
			}
		}
	}
}
