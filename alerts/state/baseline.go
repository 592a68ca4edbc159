package state

import (
	"math"
	"slices"
	"time"

	"spanledger/alerts/rule"
)

const (
	// madToSigma turns a median absolute deviation into a normal distribution's standard deviation.
	madToSigma = 1.4826
	// minBuckets is the fewest buckets whose spread says something.
	minBuckets = 6
)

// Bucket is a measure's value in one slice of the past.
type Bucket struct {
	Value, Count float64
}

// Baseline is what a group's past says to expect of a window.
type Baseline struct {
	// level is the expected value, and count the number of samples behind it.
	level, count float64
	// spread is the standard deviation seen from bucket to bucket: of a window's value for a sum, and of one
	// sample for any other measure. Being a median, it ignores past incidents.
	spread         float64
	countPerWindow float64
}

// NewBaseline summarizes a group's past. Buckets are width long, and include the empty ones since the group first
// had data. It returns nil if there is too little past to compare with.
func NewBaseline(r *rule.Rule, buckets []Bucket, width time.Duration) *Baseline {
	var b Baseline
	for _, bucket := range buckets {
		b.count += bucket.Count
	}
	if b.count < max(r.MinSamples, 1) {
		return nil
	}
	if r.Measure == rule.Sum {
		if len(buckets) < 2 {
			return nil
		}
		b.fitSum(buckets, float64(r.Span)/float64(width))
	} else {
		b.fitMean(slices.DeleteFunc(slices.Clone(buckets), func(b Bucket) bool { return b.Count == 0 }), r.Measure)
	}
	return &b
}

func (b *Baseline) fitSum(buckets []Bucket, perWindow float64) {
	n := float64(len(buckets))
	for _, bucket := range buckets {
		b.level += bucket.Value / n * perWindow
	}
	b.countPerWindow = b.count / n * perWindow
	// Busy and quiet hours come in runs, so a longer window averages none of the spread away.
	b.spread = deviation(buckets, func(Bucket) float64 { return 1 }) * max(perWindow, math.Sqrt(perWindow))
}

func (b *Baseline) fitMean(buckets []Bucket, kind rule.MeasureKind) {
	for _, bucket := range buckets {
		b.level += bucket.Value * bucket.Count / b.count
	}
	if len(buckets) >= minBuckets {
		b.spread = deviation(buckets, func(b Bucket) float64 { return math.Sqrt(b.Count) })
	}
	if kind != rule.Share {
		// Samples are taken to differ by half their mean at the least, however even the past was.
		b.spread = max(b.spread, math.Abs(b.level)/2)
	}
}

func deviation(buckets []Bucket, weight func(Bucket) float64) float64 {
	values := make([]float64, len(buckets))
	for i, bucket := range buckets {
		values[i] = bucket.Value
	}
	centre := median(values)
	for i, bucket := range buckets {
		values[i] = math.Abs(bucket.Value-centre) * weight(bucket)
	}
	return madToSigma * median(values)
}

func median(values []float64) float64 {
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

// judge asks that a change be both large and beyond chance. A firing alert is held to half of each, so that a value
// near the threshold does not flap.
func (b *Baseline) judge(r *rule.Rule, value, count float64, firing bool) verdict {
	factor, sigmas := *r.Factor, *r.Sigmas
	if firing {
		factor, sigmas = math.Sqrt(factor), sigmas/2
	}
	if r.Change == rule.ChangeRise || r.Change == rule.ChangeEither && value >= b.level {
		threshold := max(b.level+math.Abs(b.level)*(factor-1), b.chance(r.Measure, count, sigmas))
		if r.Measure == rule.Share {
			// A share near 1 cannot grow by the factor, but what is left of it can shrink by as much.
			threshold = max(min(b.level*factor, 1-(1-b.level)/factor), b.chance(r.Measure, count, sigmas))
		}
		return verdict{breached: value > threshold, op: ">", threshold: threshold, baseline: &b.level}
	}
	threshold := b.level - math.Abs(b.level)*(1-1/factor)
	if r.Measure == rule.Share {
		threshold = max(threshold, 1-(1-b.level)*factor)
	}
	threshold = min(threshold, b.chance(r.Measure, count, -sigmas))
	return verdict{breached: value < threshold, op: "<", threshold: threshold, baseline: &b.level}
}

// chance is the value that count samples reach by chance alone, at a signed number of standard errors.
func (b *Baseline) chance(kind rule.MeasureKind, count, sigmas float64) float64 {
	if kind == rule.Sum {
		// Arrivals are at least as uneven as a Poisson process.
		return b.level + sigmas*max(b.spread, b.level/math.Sqrt(b.countPerWindow))
	}
	bound := b.level + sigmas*b.spread*math.Sqrt(1/max(count, 1)+1/b.count)
	switch {
	case kind != rule.Share:
		return bound
	case sigmas > 0:
		return min(1, max(bound, b.binomialBound(count, sigmas, 1)))
	default:
		return max(0, min(bound, b.binomialBound(count, sigmas, 0)))
	}
}

// binomialBound finds, between the level and end, the share at which a G-test reaches sigmas. Unlike the normal
// approximation it is sound for rare events.
func (b *Baseline) binomialBound(count, sigmas, end float64) float64 {
	near, far := b.level, end
	for range 40 {
		share := (near + far) / 2
		pooled := (share*count + b.level*b.count) / (count + b.count)
		if 2*(count*divergence(share, pooled)+b.count*divergence(b.level, pooled)) > sigmas*sigmas {
			far = share
		} else {
			near = share
		}
	}
	return far
}

// divergence is the Kullback-Leibler divergence of one coin from another.
func divergence(p, q float64) (sum float64) {
	for _, side := range [][2]float64{{p, q}, {1 - p, 1 - q}} {
		if side[0] > 0 && side[1] > 0 {
			sum += side[0] * math.Log(side[0]/side[1])
		}
	}
	return sum
}
