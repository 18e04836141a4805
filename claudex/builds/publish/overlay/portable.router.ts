import { createElement } from "react";
import { BrowserRouter as Router, createBrowserRouter as createRouter } from "react-router";
import { top } from "./portable.top";

export * from "react-router";

export const BrowserRouter: typeof Router = (props) =>
  createElement(Router, { ...props, basename: top });

export const createBrowserRouter: typeof createRouter = (routes, options) =>
  createRouter(routes, { ...options, basename: top });
