import { useEffect, useRef } from "react";
import { Link, Outlet, useLocation, useNavigationType } from "react-router";
import { site } from "../site";

export function Layout() {
  useScrollOnNavigation();
  return (
    <div className="flex min-h-dvh flex-col">
      <header className="flex flex-wrap items-center justify-between gap-x-8 gap-y-2 gutter py-5">
        <Link to="/" className="flex items-center gap-2.5 font-display text-[1.35rem]">
          <span className="size-2.75 shrink-0 rounded-full bg-accent" />
          {site.name}
        </Link>
        {site.links.length > 0 && (
          <nav className="flex flex-wrap gap-x-6 gap-y-1 text-[0.925rem] text-muted">
            {site.links.map(({ label, to }) => (
              <Link key={to} to={to} className="hover:text-accent">
                {label}
              </Link>
            ))}
          </nav>
        )}
      </header>
      <main className="flex-1">
        <Outlet />
      </main>
      <footer className="border-t border-line gutter py-7 text-sm text-muted">{site.footer}</footer>
    </div>
  );
}

/** A link leads to its section, or to the top of its page. Going back is left to the browser. */
function useScrollOnNavigation() {
  const { hash, key } = useLocation();
  const followedLink = useNavigationType() !== "POP";
  const handled = useRef("");
  useEffect(() => {
    if (handled.current === key) return; // An edit runs effects again, and must not move the page.
    handled.current = key;
    if (hash) document.getElementById(decodeURIComponent(hash.slice(1)))?.scrollIntoView();
    else if (followedLink) scrollTo(0, 0);
  }, [hash, key, followedLink]);
}
