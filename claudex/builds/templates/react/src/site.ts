type Site = {
  name: string;
  /** `to` is a page, like `/about`, or a section, like `/#menu`. */
  links: { label: string; to: string }[];
  footer: string;
};

export const site: Site = {
  name: "New site",
  links: [],
  footer: "This is a starting page. Everything on it will be replaced.",
};
