"""Reading videos and folders of stills, and writing clips. Only `footage` can be imported without PyAV."""
