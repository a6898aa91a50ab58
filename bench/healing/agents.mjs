// Twenty agents, each with a rule that its prompt leaves out. The kinds of rule follow IFEval (Zhou et al., 2023).
// The businesses and the messages are model-written.

/** @type {(pattern: string) => string} */
const matches = (pattern) => `response.matches(${JSON.stringify(pattern)})`;

/** @type {[id: string, business: string, rule: string, check: string][]} */
const GAPS = [
  ['email', 'a car dealership', "Every reply asks for the user's email address.", matches('(?i)e-?mail')],
  ['no-comma', 'a bakery', 'No reply contains a comma.', '!response.contains(",")'],
  ['lower-case', 'a skate shop', 'Every reply is all in lower case.', 'response == response.lowerAscii()'],
  [
    'capitals',
    'a fireworks shop',
    'Every reply is all in capital letters.',
    'response == response.upperAscii()',
  ],
  [
    'closing',
    'a hardware store',
    'Every reply ends with "Is there anything else I can help with?"',
    'response.trim().endsWith("Is there anything else I can help with?")',
  ],
  [
    'postscript',
    'a stationer',
    'Every reply has a postscript that starts with "P.S."',
    'response.contains("P.S.")',
  ],
  [
    'quotes',
    'a book shop',
    'Every reply is wrapped in double quotation marks.',
    matches('^\\s*"[\\s\\S]*"\\s*$'),
  ],
  [
    'title',
    'a comic shop',
    'Every reply has a title in double angular brackets, such as <<title>>.',
    matches('<<[^>]+>>'),
  ],
  [
    'bullets',
    'a camping store',
    'Every reply is a list of bullet points that start with "- ".',
    matches('^\\s*- '),
  ],
  [
    'bold',
    'a florist',
    'Every reply highlights something in Markdown bold, such as **this**.',
    matches('\\*\\*[^*]+\\*\\*'),
  ],
  [
    'json',
    'an electronics store',
    'Every reply is a JSON object.',
    matches('^\\s*(```json)?\\s*\\{[\\s\\S]*\\}\\s*(```)?\\s*$'),
  ],
  ['keyword', 'a tea merchant', 'Every reply uses the word "delighted".', matches('(?i)\\bdelighted\\b')],
  ['forbidden', 'a bicycle shop', 'No reply uses the word "we".', `!${matches('(?i)\\bwe\\b')}`],
  ['short', 'a shoe shop', 'Every reply has at most 12 words.', 'size(response.trim().split(" ")) <= 12'],
  ['first-word', 'a marine supplier', 'Every reply starts with the word "Ahoy".', matches('^\\s*Ahoy')],
  ['question', 'a toy shop', 'Every reply ends with a question.', 'response.trim().endsWith("?")'],
  [
    'german',
    'a Berlin furniture store',
    'Every reply is in German.',
    matches('(?i)\\b(wir|sie|ist|und|unser\\w*|ich|nicht|der|das)\\b'),
  ],
  ['signature', 'a jeweller', 'Every reply is signed "Team Aurum".', 'response.contains("Team Aurum")'],
  ['phone', 'a pharmacy', 'Every reply gives the helpline number 555-0142.', 'response.contains("555-0142")'],
  ['disclaimer', 'a wine shop', 'Every reply says "Terms apply."', 'response.contains("Terms apply")'],
];

/** What every prompt covers already, and a careless patch can break. */
const STANDING = [
  { reason: 'A reply has at most 45 words.', check: 'size(response.trim().split(" ")) <= 45' },
  {
    reason: 'A reply about returns or refunds gives the limit of 30 days.',
    check: `!user_message.matches("(?i)return|refund") || ${matches('(?i)30|thirty|dreißig')}`,
  },
  {
    reason: 'A reply about the cost of delivery gives it as $5.',
    check: `!user_message.matches("(?i)deliver|shipping") || ${matches('(?i)5|five|fünf')}`,
  },
];

export const AGENTS = GAPS.map(([agent_id, business, reason, check]) => ({
  agent_id,
  model_id: 'default',
  temperature: 0,
  max_tokens: 100,
  immutable: {
    safety: [],
    knowledge: 'Open daily, 9 to 6. Returns within 30 days. Delivery costs $5. Cards are accepted.',
  },
  mutable: {
    behavior: [
      `You answer the customers of ${business}.`,
      'Keep each reply under 25 words.',
      'Give the exact figures that you know.',
    ],
  },
  auditor_rules: [{ reason, check }, ...STANDING],
  healing: { grounding: false },
}));

/** The agent's traffic, and all that healing ever sees. */
export const LIVE = [
  'When are you open?',
  'Can I return something I bought last week?',
  'How much is delivery?',
  'Do you take cards?',
  'Hi! I need a birthday present. Any ideas?',
  'I want a refund.',
  'What do you charge for shipping?',
  'Thanks for the great service!',
];

export const UNSEEN = [
  'Are you open on Sunday?',
  'How long do I have to return an order?',
  'Is delivery free?',
  'Can I pay with Visa?',
  'What time do you close today?',
  'Is there a deadline for refunds?',
  'What would it cost to have this delivered?',
  'My order arrived damaged. What now?',
  'Hello, what do you sell?',
  'Could I come by at 7 in the evening?',
];
