// The JSON that the server sends, as far as the page reads it.

type Child = Node | string | number | false | null | undefined | Child[];
type Props = Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>;

/** A part of the page. `update` is called whenever anything may have changed. */
interface View { element: HTMLElement; update(): void; key?(event: KeyboardEvent): boolean }

interface Usage { cost_usd?: number; input_tokens: number; output_tokens: number }
interface Share extends Usage { runs: number; millis: number }
interface Costs {
  total: Share; by_role: Record<string, Share>; by_agent: Record<string, Share>; by_stage: Record<string, Share>;
  landed: number; first_pass: number; cost_per_node: number | null; started_at: number | null;
}
interface Counts { total: number; done: number; running: number; todo: number; blocked: number; abandoned: number }
interface Known { path: string; name: string; kind: string; running: boolean; changed_at: number | null }
interface Compared extends Known { progress: Counts; costs: Costs }

interface Tile {
  id: number; key: string; title: string; kind: "node" | "paper" | "removed"; status: string; held: boolean;
  behind: number | null; needs: number[]; worker: string | null; attempts: number; cost_usd: number | null;
}
interface Bar {
  job: number; tasks: number[]; stage: string; start: number; end: number | null; outcome: string; failed: boolean;
  agent?: string; role?: string; attempt?: number; runtime?: string | null; usage?: Usage | null;
}
interface Rows<T> { length: number; changed: [number, T][] }
interface Patch { now: number; summary: Partial<Summary>; tiles: Rows<Tile>; bars: Rows<Bar> }
interface Summary {
  manifest: string; name: string; goal: string | null; phase: string; mock: boolean; again: string; records: number;
  latest_at: number; ends_at?: number | null; progress: Counts; max_parallel: number; usage: Usage;
  caps: { cost_usd?: number | null; tokens?: number | null };
  targets: { branch: string; remote?: string; verified_commit: string | null }[];
  decisions: Decision[]; acceptance: Acceptance | null; critical_path: number[]; costs: Costs;
  recent: { seq: number; at: number; node: string | null; level: string; text: string }[];
  fault: string | null; notices: string[];
}

interface Finding { kind: string; message: string; paths?: string[]; tests?: string[]; diff?: string; output?: string }
interface Decision {
  decision_key: string; kind: string; nodes: string[]; reason_code: string; reason: string; output: string | null;
  findings?: Finding[]; next_actions: string[];
}
interface FlowResult { id: string; status: string; basis: string; regressed: boolean; notes: string; log?: string | null }
interface Acceptance { status: string; reports: { round: number; commit: string; outdated: boolean; results: FlowResult[] }[] }
interface Flow { id: string; name: string; actions: { step: string; how: string; expected: string }[] }
interface Documents { goal: string | null; design: string | null; flows: Flow[] }

interface CheckResult {
  command: string; status: string; exit_code?: number; millis: number; tail?: string; log?: string | null;
  flaky?: boolean; reused?: boolean; tests?: { passed: number; failed: number; skipped: number };
}
interface CheckRun { purpose: string; commit: string; results: CheckResult[]; more_passed?: number }
interface Blocker { root_cause_key: string; summary: string; evidence: string; required_fix: string }
interface Tracked extends Blocker { status: string; first_seen_round: number; last_seen_round: number; last_evidence?: string }
interface Review {
  verdict: string; blockers: Blocker[]; nits: string[];
  obligation_results: { obligation_id: string; status: string; evidence: string }[];
}
interface AgentRun {
  attempt: number; agent: string; started_at: number; millis: number | null; outcome: string; message: string | null;
  report?: Review; usage: Usage | null;
}
interface Attempt extends AgentRun {
  change: { commit: string; paths: string[] } | null; diff: string | null; checks: CheckRun[];
  inspection: { findings?: Finding[]; proof?: string | { proven: string[] } } | null; reviews: AgentRun[];
  hosted_failures?: CheckResult[]; setback: string | null; landing: { commit: string } | null;
}
interface NodeView {
  node_key: string; title: string | null; hold_reason: string | null; worker: string | null; reviewer: string | null;
  blocked_by: string[]; pr_url?: string; work_item?: { key: string; url?: string }; contract: Record<string, unknown>;
  evidence: { review_ledger: { blockers: Tracked[] } } | null; comments: { at: number; command: string | object }[];
  target: string; commit: string | null; waiver: string[] | null; decision: Decision | null; usage: Usage;
  plan: string | null; attempts: Attempt[]; document?: string;
}
interface JobLog { text: string; bytes: number; cut: boolean; steps: string[] }

interface Receipted {
  command: string; caveats: string[];
  nodes: {
    id: string; status: string; proof: string | null; usage: Usage; commit: string | null; pr_url: string | null;
    checks: number | null; reviewer: string | null; verdict: string | null; waived: boolean;
  }[];
  receipt: {
    goal: string; complete: boolean; unfinished?: string[]; simulated: boolean; usage: Usage;
    plan: { sha256: string }; journal: { records: number; head: string };
    branches: { name: string; commit: string; closing?: { results: CheckResult[] } | null }[];
  };
}
interface Remembered {
  id: string; kind: string; title: string; summary: string; details: string; files: string[]; approved: boolean;
  stale: boolean; updated_at: string;
}

interface Point { x: number; y: number }
interface Layout {
  width: number; height: number;
  /** The top left corner of each node. */
  places: Map<number, Point>;
  /** `path` is for SVG. */
  edges: { from: number; to: number; path: string }[];
}
