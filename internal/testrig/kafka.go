package testrig

import (
	"bytes"
	"context"
	"crypto/rand"
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"text/template"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

//go:embed kafka.properties
var kafkaOverrides string

// KafkaOptions says how to run a broker.
type KafkaOptions struct {
	// Dir is an existing directory for the broker's data and output.
	Dir string
	// Secured adds the listeners of Kafka.Secured.
	Secured bool
	// Properties are lines that override the broker's settings.
	Properties string
}

// Kafka is one Apache Kafka broker in KRaft mode, with the settings of deploy/kafka.
type Kafka struct {
	*Process
	// Addr is the listener with no authentication.
	Addr    string
	Secured *SecuredListeners

	dir, classpath string
}

// SecuredListeners take PLAIN, SCRAM-SHA-256 and SCRAM-SHA-512, or a client certificate.
type SecuredListeners struct {
	SASL, SASLOverTLS, MutualTLS string
	User, Password               string
	Certificate
}

// StartKafka runs a new broker and returns once it is ready. It needs Java 17, and Maven the first time.
func StartKafka(ctx context.Context, opts KafkaOptions) (*Kafka, error) {
	jars, err := cached(ctx, "kafka", []string{"pom.xml"}, func(source, out string) error {
		return Run(ctx, source, "mvn", "--batch-mode", "--quiet", "dependency:copy-dependencies", "-DoutputDirectory="+out)
	})
	if err != nil {
		return nil, err
	}
	k := &Kafka{dir: opts.Dir, classpath: filepath.Join(jars, "*")}
	if err := k.configure(ctx, opts); err != nil {
		return nil, err
	}
	if err := k.format(ctx); err != nil {
		return nil, err
	}
	if err := k.Restart(ctx); err != nil {
		return nil, err
	}
	return k, nil
}

func (k *Kafka) configure(ctx context.Context, opts KafkaOptions) error {
	addrs, err := FreeAddrs(5)
	if err != nil {
		return err
	}
	k.Addr = addrs[0]
	if opts.Secured {
		k.Secured = &SecuredListeners{SASL: addrs[2], SASLOverTLS: addrs[3], MutualTLS: addrs[4], User: "tester", Password: rand.Text()}
		if k.Secured.Certificate, err = NewCertificate(k.dir); err != nil {
			return err
		}
	}
	root, err := Root(ctx)
	if err != nil {
		return err
	}
	deployed, err := os.ReadFile(filepath.Join(root, "deploy", "kafka", "server.properties"))
	if err != nil {
		return err
	}
	properties := bytes.NewBuffer(deployed)
	values := map[string]any{"Addr": k.Addr, "Controller": addrs[1], "Secured": k.Secured, "Properties": opts.Properties}
	if err := template.Must(template.New("").Parse(kafkaOverrides)).Execute(properties, values); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(k.dir, "server.properties"), properties.Bytes(), 0o600)
}

func (k *Kafka) format(ctx context.Context) error {
	args := k.java("kafka.tools.StorageTool", "format", "--config", "server.properties", "--cluster-id", "c3BhbmxlZGdlci10ZXN0cw")
	if s := k.Secured; s != nil {
		for _, mechanism := range []string{"SCRAM-SHA-256", "SCRAM-SHA-512"} {
			args = append(args, "--add-scram", fmt.Sprintf("%s=[name=%s,password=%s]", mechanism, s.User, s.Password))
		}
	}
	return Run(ctx, k.dir, "java", args...)
}

// Restart runs the broker again after Kill, with the same data and addresses.
func (k *Kafka) Restart(ctx context.Context) (err error) {
	if k.Process, err = Start(k.dir, nil, "java", k.java("kafka.Kafka", "server.properties")...); err != nil {
		return err
	}
	return k.Await(ctx, func(ctx context.Context) error {
		return k.admin(func(admin *kadm.Client) error {
			metadata, err := admin.BrokerMetadata(ctx)
			if err == nil && len(metadata.Brokers) == 0 {
				return fmt.Errorf("the broker at %s has not registered", k.Addr)
			}
			return err
		})
	})
}

// CreateTopic makes a topic with the broker's default settings.
func (k *Kafka) CreateTopic(ctx context.Context, name string, partitions int32) error {
	return k.admin(func(admin *kadm.Client) error {
		_, err := admin.CreateTopic(ctx, partitions, 1, nil, name)
		return err
	})
}

// Lag returns how many records of the topics the group has not committed. A missing topic has none.
func (k *Kafka) Lag(ctx context.Context, group string, topics ...string) (lag int64, err error) {
	err = k.admin(func(admin *kadm.Client) error {
		ends, err := admin.ListEndOffsets(ctx, topics...)
		if err != nil {
			return err
		}
		committed, err := admin.FetchOffsets(ctx, group)
		ends.Each(func(end kadm.ListedOffset) {
			offset, _ := committed.Lookup(end.Topic, end.Partition)
			lag += max(0, end.Offset) - max(0, offset.At)
		})
		return err
	})
	return lag, err
}

func (k *Kafka) admin(use func(*kadm.Client) error) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(k.Addr))
	if err != nil {
		return err
	}
	defer client.Close()
	return use(kadm.NewClient(client))
}

// java favours a quick start and little background work over peak speed.
func (k *Kafka) java(args ...string) []string {
	return append([]string{
		"-Xmx1g", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "-Djava.net.preferIPv4Stack=true",
		"-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", k.classpath,
	}, args...)
}
