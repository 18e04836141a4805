const SHAPES = {
  wide: "aspect-video",
  landscape: "aspect-4/3",
  square: "aspect-square",
  portrait: "aspect-3/4",
};

type Props = {
  description: string;
  shape: keyof typeof SHAPES;
  /** What a photo library is searched for. */
  keywords?: string;
  className?: string;
};

/** Holds the place of a picture, and says what it will show. public/pictures/show.js fills it. */
export function ImageSlot({ description, shape, className = "" }: Props) {
  return (
    <div
      role="img"
      aria-label={description}
      data-shape={shape}
      className={`flex w-full items-end overflow-hidden rounded-card image-slot p-4
        ${SHAPES[shape]} ${className}`}
    >
      <span className="rounded-2xl bg-surface px-3 py-1.25 text-[0.78rem]/snug text-muted">
        {description}
      </span>
    </div>
  );
}
