import './styles/base.css';
import './styles/parts.css';
import './styles/pages.css';
import { type ComponentChildren, render, type VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { type Failure, failureOf } from '../src/protocol/errors.ts';
import { session, signInWithTicket } from './api.ts';
import { useCell } from './cell.ts';
import { followEvents, isConnected } from './live.ts';
import { AgentPage } from './pages/agent.tsx';
import { AgentsPage } from './pages/agents.tsx';
import { GuardPage } from './pages/guard.tsx';
import { MemoryPage } from './pages/memory.tsx';
import { OverviewPage } from './pages/overview.tsx';
import { RunPage } from './pages/run.tsx';
import { RunsPage } from './pages/runs.tsx';
import { SignInPage } from './pages/sign-in.tsx';
import { Toast } from './parts/actions.tsx';
import { Icon } from './parts/icon.tsx';
import { Empty, Page } from './parts/layout.tsx';
import { linkTo, type Route, route } from './route.ts';

const SECTIONS = {
  overview: 'Overview',
  runs: 'Runs',
  agents: 'Agents',
  memory: 'Memory',
  guard: 'Blocked commands',
} as const;
const THEME_KEY = 'autonomic.theme';

function pageAt({ path: [section = 'overview', id], query }: Route): ComponentChildren {
  if (section === 'overview') return <OverviewPage />;
  if (section === 'runs')
    return id ? <RunPage key={id} id={id} selected={query.node} /> : <RunsPage query={query} />;
  if (section === 'agents') return id ? <AgentPage key={id} id={id} query={query} /> : <AgentsPage />;
  if (section === 'memory') return <MemoryPage search={query.search ?? ''} />;
  if (section === 'guard') return <GuardPage />;
  return (
    <Page title="Not found">
      <Empty title="There is no such page">
        <a href="#/">Go to the overview</a>
      </Empty>
    </Page>
  );
}

function ThemeSwitch(): VNode {
  const [theme, setTheme] = useState(
    localStorage.getItem(THEME_KEY) ??
      (matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light'),
  );
  const other = theme === 'dark' ? 'light' : 'dark';
  function change(): void {
    localStorage.setItem(THEME_KEY, other);
    document.documentElement.dataset.theme = other;
    setTheme(other);
  }
  return (
    <button type="button" class="nav-item" onClick={change}>
      <Icon name={other} />
      {other === 'dark' ? 'Dark theme' : 'Light theme'}
    </button>
  );
}

function Shell(): VNode {
  const [at, isLive] = [useCell(route), useCell(isConnected)];
  useEffect(followEvents, []);
  return (
    <div class="shell">
      <button type="button" class="skip" onClick={() => document.querySelector('h1')?.focus()}>
        Skip to the page
      </button>
      <nav aria-label="Main">
        <a class="brand" href="#/">
          <img src="icon.svg" alt="" width="26" height="26" />
          Autonomic
        </a>
        {Object.entries(SECTIONS).map(([section, label]) => (
          <a
            key={section}
            class="nav-item"
            href={linkTo([section])}
            aria-current={section === (at.path[0] ?? 'overview') ? 'page' : undefined}
          >
            <Icon name={section as keyof typeof SECTIONS} />
            {label}
          </a>
        ))}
        <p class={`connection ${isLive ? 'good' : 'bad'}`} role="status">
          {isLive ? 'Live' : 'Reconnecting…'}
        </p>
        <ThemeSwitch />
        <button type="button" class="nav-item" onClick={() => session.set(null)}>
          <Icon name="leave" />
          Sign out
        </button>
      </nav>
      <main>{pageAt(at)}</main>
      <Toast />
    </div>
  );
}

function App({ refusal }: { refusal?: Failure }): VNode {
  return useCell(session) ? <Shell /> : <SignInPage refusal={refusal} />;
}

async function begin(): Promise<void> {
  const [, ticket] = /^#ticket=(\w+)/.exec(location.hash) ?? [];
  if (ticket) location.replace('#/');
  const refusal = ticket ? await signInWithTicket(ticket).then(() => undefined, failureOf) : undefined;
  render(<App refusal={refusal} />, document.body);
}

document.documentElement.dataset.theme = localStorage.getItem(THEME_KEY) ?? '';
// A new link may be pasted into a tab that is open already.
addEventListener('hashchange', () => location.hash.startsWith('#ticket=') && void begin());
void begin();
