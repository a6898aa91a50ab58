export const TIERS = ['flagship', 'standard', 'budget'] as const;
export type Tier = (typeof TIERS)[number];

export type Profile = {
  operational: {
    allow_side_effects: boolean;
    require_approval_for_risk: 'low' | 'medium' | 'high' | 'critical';
    max_tool_calls_per_tick: number;
    max_file_mutations_per_tick: number;
    allow_network: boolean;
    allow_shell: boolean;
  };
  economic: {
    economic_mode: 'sovereign' | 'conserving' | 'hustle' | 'hibernate';
    max_tokens_next_turn: number | null;
    preferred_model: Tier | null;
    allow_expensive_tools: boolean;
    allow_replication: boolean;
  };
  rationale: string[];
};

/** What an agent's own loop tells the controller. Its spending comes from the ledger. */
export type Observation =
  { kind: 'succeeded' | 'failed' | 'turn' } | { kind: 'context'; used: number; limit: number };
