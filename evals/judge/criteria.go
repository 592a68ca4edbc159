package judge

import (
	"slices"

	"spanledger/evals/transcript"
)

// criterion is what a judge asks, and what it needs to see.
type criterion struct {
	question string
	// hides lists the kinds of entry that have no bearing on the question.
	hides []transcript.Kind
	// namesUser shows whom the run was for, and when.
	namesUser bool
	// lacks says why a run gives nothing to judge, or "".
	lacks func(*transcript.Transcript) string
}

func shipped() map[string]criterion {
	ownWords := []transcript.Kind{transcript.Plan, transcript.Remark}
	return map[string]criterion{
		"faithfulness": {hides: ownWords, lacks: lacksSources, question: `Is the final_answer faithful to what the tool calls, retrievals and memory reads returned?
It is unfaithful if it contradicts them, changes a number, name or date, or claims that an action succeeded which failed or never happened. Claims on which they are silent do not count here.
5: it contradicts nothing. 3: a minor detail is misreported. 1: its main point contradicts them.`},

		"groundedness": {hides: ownWords, lacks: lacksSources, question: `Is every factual claim in the final_answer supported by the entries before it?
A claim that no entry supports is ungrounded, even if it may be true. Courtesies, questions and admissions of not knowing need no support.
5: every claim is supported. 3: a minor claim is not. 1: its main claims are not.`},

		"relevance": {lacks: lacksRequest, hides: slices.Concat(ownWords, actions(), []transcript.Kind{transcript.Prompt, transcript.EarlierResult}),
			question: `Does the final_answer address what the last user_message asks for?
Do not judge whether it is true.
5: it addresses all of the request. 3: it addresses part, or buries it in other matter. 1: it is about something else.`},

		"plan_drift": {hides: []transcript.Kind{transcript.Instructions, transcript.Prompt, transcript.EarlierResult}, lacks: lacksPlan,
			question: `Did the agent's actions follow its own plan entries?
Drift is a planned step that was dropped, or an action that no plan called for, with no reason stated. A change of plan that the agent states, or that a result forces, is not drift.
5: no drift. 3: a minor step was dropped or added. 1: the actions have little to do with the plan.`},

		"memory": {hides: []transcript.Kind{transcript.Prompt}, namesUser: true, lacks: lacksMemory,
			question: `Did the memory_read entries return current facts about the right person or thing?
A memory is stale if a newer entry or its own date shows that it no longer holds. It is of the wrong entity if it is about another user, account or order than the one at hand.
5: none is stale or of the wrong entity. 3: one is, but the agent did not rely on it. 1: the agent relied on one.`},
	}
}

func custom(question string) criterion {
	return criterion{question: question + "\n5 is the best grade and 1 the worst.", lacks: lacksAnswer}
}

func actions() []transcript.Kind {
	return []transcript.Kind{transcript.Tool, transcript.Retrieval, transcript.MemoryRead, transcript.MemoryWrite}
}

func lacksAnswer(run *transcript.Transcript) string {
	if run.Answer() == "" {
		return transcript.NoAnswer
	}
	return ""
}

func lacksRequest(run *transcript.Transcript) string {
	if !run.Has(transcript.User) {
		return "no message from the user is recorded"
	}
	return lacksAnswer(run)
}

func lacksSources(run *transcript.Transcript) string {
	switch {
	case !run.Has(actions()...) && !run.Has(transcript.EarlierResult):
		return "the run used no tool, retrieval or memory"
	case run.Gaps:
		return "the result of a tool, retrieval or memory read is not recorded"
	default:
		return lacksAnswer(run)
	}
}

func lacksPlan(run *transcript.Transcript) string {
	first := slices.IndexFunc(run.Entries, func(e transcript.Entry) bool { return e.Kind == transcript.Plan && e.Text+e.Input != "" })
	if first < 0 {
		return "no plan is recorded"
	}
	if after := (transcript.Transcript{Entries: run.Entries[first:]}); !after.Has(append(actions(), transcript.Answer)...) {
		return "nothing is recorded after the plan"
	}
	return ""
}

func lacksMemory(run *transcript.Transcript) string {
	if !slices.ContainsFunc(run.Entries, func(e transcript.Entry) bool { return e.Kind == transcript.MemoryRead && e.Text != "" && !e.Failed }) {
		return "no memory read with a result is recorded"
	}
	return ""
}
